"""What ``weights`` and ``verify`` say, from a model or from experience."""
