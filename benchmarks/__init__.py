"""Speed and memory, each measured beside its rival in one run: `python -m benchmarks`."""
