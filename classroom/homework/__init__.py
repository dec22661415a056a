"""Each homework is a folder with its notebook, its checks and its data."""
