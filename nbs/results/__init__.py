"""The stored runs of the long experiments. `make results` rewrites them."""
