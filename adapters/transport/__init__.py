"""Ways to carry an HTTP request: live, recorded and replayed."""
