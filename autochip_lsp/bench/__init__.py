"""Benchmark suites, and running the search over them."""
