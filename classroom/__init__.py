"""Homework and a competition. `make classroom` copies this package for the lecturer."""
