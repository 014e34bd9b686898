"""Public benchmarks, each scored by its own rules and written as its own tools read."""
