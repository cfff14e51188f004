"""The Python side of the C++ host headers: one method for each request that they make."""
