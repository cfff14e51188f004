"""The host side of the Cerebras SDK: the `cerebras` package, `cslc` and `cs_python`."""
