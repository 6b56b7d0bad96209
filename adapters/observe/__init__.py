"""Other clients' traffic."""
