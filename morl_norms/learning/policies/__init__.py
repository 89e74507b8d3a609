"""Policies, agents and controllers, and their evaluation."""
