"""Whole controllers on emulated devices, for benchmarks and tests."""
