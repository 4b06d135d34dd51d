"""Each module here is a suite, found by its name: see the docstring of `benchmarks`."""
