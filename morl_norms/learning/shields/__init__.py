"""Shields at work: in a user's loop, in the live product, and round a controller."""
