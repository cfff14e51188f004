"""The host APIs that drive the machine: C++ (`metalium/`, with its headers in `include/`) and `ttnn/`."""
