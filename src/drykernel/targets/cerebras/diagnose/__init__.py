"""Puts what the native machine saw into the words of the program."""
