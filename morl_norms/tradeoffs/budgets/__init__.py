"""The search for weights where some norms may be violated up to an expected count."""
