"""Norms for the agents of a PettingZoo parallel environment. Each has its own monitors and reward vector."""
