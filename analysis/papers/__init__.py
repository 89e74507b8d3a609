"""The results of the 2024 paper on restraining bolts, and of the tutorial on reward machines and norms."""
