"""One provider port between an agent loop and the model vendors."""
