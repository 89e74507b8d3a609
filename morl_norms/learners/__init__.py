"""The learners, each of which fits a policy to a problem."""
