"""Policies, the samples that they are learned from, and the files that keep both."""
