"""Generated pictures with exact labels, for the demo, the tests and the benchmarks."""
