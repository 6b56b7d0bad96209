"""Reads logs of model calls. A format is one file with a `LogFormat`, and a line in `formats`.

`formats` picks the reader, which takes entries from `streaming` and gives what `call` defines.
A log of HTTP traffic leaves the reading of each request and response to `exchange`.
"""
