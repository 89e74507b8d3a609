"""The search for weights with a deep learner, for observations that no table can hold."""
