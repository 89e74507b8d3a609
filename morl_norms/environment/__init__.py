"""A user's environment: making and copying it, and reading its steps as labels, actions and events."""
