"""Experience, the learners that turn it into policies, and the evaluation of any controller."""
