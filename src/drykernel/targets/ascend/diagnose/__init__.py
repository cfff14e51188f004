"""Words what the Ascend machine has found."""
