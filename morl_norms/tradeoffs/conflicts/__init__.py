"""Norms that cannot be kept together, and where the priority orders lead."""
