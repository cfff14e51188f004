"""What a run has to tell, as data, text and JSON."""
