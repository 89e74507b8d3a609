"""The one sparse model type, and compiled solvers over it."""
