"""Where cache state lives between calls."""
