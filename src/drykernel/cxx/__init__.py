"""Compile users' C++ with access hooks, load it, and run it on fibers."""
