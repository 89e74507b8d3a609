"""The search for safe weights on a model, and the direct check of any weights."""
