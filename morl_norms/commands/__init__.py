"""One function for each command: the public API that the command line calls."""
