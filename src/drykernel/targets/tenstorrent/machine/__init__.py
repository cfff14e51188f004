"""The chip: cores, memories, NoCs and circular buffers, and the programs that hosts launch on it."""
