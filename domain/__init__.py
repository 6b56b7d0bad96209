"""Pure values and rules: no I/O, clock, environment or vendor name.

A `request` holds a `history/`, and goes to one of the `models`. It ends in a `result` or in one of
the `errors`, which `retry` weighs. Its `usage` has a `cost`, which adds up in a `bill`, and
`cache/` judges what was read from the cache. `events` tell of it all.
"""
