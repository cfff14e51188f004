"""Runs a program under a session: in child processes for the command, in this one for `check()`."""
