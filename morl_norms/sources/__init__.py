"""Model sources: where a table of the environment comes from, and why it can be trusted."""
