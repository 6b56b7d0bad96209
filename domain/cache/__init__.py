"""The rules of prompt caching: where markers go, and why a request missed."""
