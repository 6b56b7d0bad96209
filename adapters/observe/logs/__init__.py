"""Reads the logs that other programs keep of their model calls, a call at a time."""
