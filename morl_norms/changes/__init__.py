"""The one detector of changes to an environment or to the user's code."""
