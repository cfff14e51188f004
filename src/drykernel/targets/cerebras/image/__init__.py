"""What the compiler hands to the machine: bytecode, one image per PE program, and the wafer's tables."""
