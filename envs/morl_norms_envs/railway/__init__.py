"""Trains on Flatland's railways, as a PettingZoo parallel environment."""
