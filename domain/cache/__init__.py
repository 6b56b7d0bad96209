"""The rules of prompt caching: where markers go (`anchors`), and why a request missed.

The `ledger` takes each `send`, and `baselines` compares its `fingerprint` with the session's
`state`. When it ends, the `verdict` gives a `report`, and `advice` prices other lifetimes.
"""
