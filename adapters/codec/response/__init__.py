"""From a response's bytes to a result."""
