"""The layers of one call, from the outside in: managed, recovering, watched, wire."""
