"""Logged episodes: from a file to records, rows, episodes and letters, and what the norms make of those."""
