"""The CSL compiler: source files in, programs for the wafer machine out."""
