"""The Pareto front, and the regions of weights that its policies have."""
