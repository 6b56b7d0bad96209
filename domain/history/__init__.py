"""A conversation: its messages and tools, how it is repaired for a model, and how it is saved."""
