"""Real sessions, reduced to times and token counts, replayed through the library."""
