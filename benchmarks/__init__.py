"""Side-by-side measurements of negent and its peers. See docs/benchmarks.md."""
