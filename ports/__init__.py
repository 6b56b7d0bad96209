"""The small protocols through which a call reaches the outside world.

A caller asks a `provider`, and reads its `stream`. The call looks its model up in the `catalog`,
gets its `keys`, reads its `sessions`, and is sent by a `transport`. It waits on the `clock`, and
reports to `events` and the `tracer`.
"""
