"""Experience as a model source: gathering it, and what can be estimated from it."""
