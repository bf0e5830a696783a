"""Timings and accuracy studies. Run each from the root: python -m benchmarks.NAME --help."""
