"""Golden data for collectives, and the verification of outputs against it."""
