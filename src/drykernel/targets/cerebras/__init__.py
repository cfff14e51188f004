"""Cerebras: CSL programs and their hosts, on a model of the wafer."""
