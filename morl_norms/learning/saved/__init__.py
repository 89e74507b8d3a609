"""The format of saved files, and what ties one to its problem."""
