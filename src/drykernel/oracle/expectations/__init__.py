"""`--expect`, `--once` and `drykernel.expect`: what the host must receive, and how often it may be written.

A machine calls `ledger.launching` with the arrays of each launch, and `ledger.read_back` whenever the
host receives a view. Nothing else here depends on the target.
"""
