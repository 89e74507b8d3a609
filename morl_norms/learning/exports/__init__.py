"""Writing policies and shields for machines that have neither the environment nor morl-norms."""
