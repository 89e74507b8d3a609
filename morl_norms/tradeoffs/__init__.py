"""Minimal weights, their verification, fronts and conflicts."""
