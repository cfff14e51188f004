"""What every target shares. Nothing here knows a vendor."""
