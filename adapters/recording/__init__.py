"""Traffic saved to a file, and played back."""
