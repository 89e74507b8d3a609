"""The criteria of compliance, and the uncertainty that wraps them."""
