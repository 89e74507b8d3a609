"""Stable-Baselines3's learners on the product. Only training needs them; a policy acts with NumPy alone."""

LEARNERS = ("dqn", "ppo")
