"""PTO's tiles and tensors, and the instructions that compute on them."""
