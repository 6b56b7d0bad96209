"""Implementations of the ports, live and fake."""
