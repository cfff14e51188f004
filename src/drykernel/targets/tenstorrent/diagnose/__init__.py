"""The wording of what the machine finds."""
