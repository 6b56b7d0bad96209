"""From a request to its bytes, and from a reply's bytes to a result. It does no I/O.

A record in `vendors` and one of the `dialects` make a `target`. `request` encodes an `ask` for it,
and `response` reads the answer. A failure goes to `errors`, and a refusal on to `mending`.
"""
