"""The product of an environment and its norms' monitors, live and as a model."""
