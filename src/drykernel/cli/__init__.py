"""Argument parsing for the `drykernel` command."""
