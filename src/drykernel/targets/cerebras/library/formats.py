"""The format strings of <simprint>."""

import re

SPECIFIER = re.compile(r"\{\{|\{[^{}]*\}?")
"""An escaped brace, or what stands for an argument."""
INTEGER_SPECIFIERS = ("{d}", "{X}", "{b}")
FLOAT_SPECIFIER = "{f}"
