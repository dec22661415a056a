"""Builds the folder that a lecturer teaches from."""
