"""What is known about each vendor, as data."""
