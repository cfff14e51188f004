"""The stand-in for the `ttnn` package. `api` is what programs import."""
