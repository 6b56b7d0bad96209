"""Helpers that several dialects use."""
