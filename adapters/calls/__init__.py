"""One call, from start to end: client → registry → provider → attempt.

This package orchestrates. It leaves bytes to the codec, and reaches all I/O through ports.
"""
