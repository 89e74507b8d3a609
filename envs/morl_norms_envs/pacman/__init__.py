"""A small Pacman, as a plain simulator: it supplies no model of its own."""
