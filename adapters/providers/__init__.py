"""The layers of one call, from the outside in: managed, calls, recovering, watched, wire."""
