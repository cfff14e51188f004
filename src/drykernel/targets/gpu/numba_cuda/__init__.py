"""The `numba.cuda` front end."""
