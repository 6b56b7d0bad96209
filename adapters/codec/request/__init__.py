"""From a request to its bytes."""
