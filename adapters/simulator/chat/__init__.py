"""Chat Completions: `rules` checks a request, `read` makes it a prompt, and `write` replies."""
