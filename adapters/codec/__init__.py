"""From a request to its bytes, and from a reply's bytes to a result.

It is pure: it does no I/O, and the same request and model facts always give the same bytes.
"""
