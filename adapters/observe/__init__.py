"""Other clients' traffic, judged by the ledger that judges our own calls.

A call comes in live through `hooks` (the tap), or from a file through `logs`. `targets` finds its
model and prices, and the codec reads it. `observer` places it in a conversation, by `lineage` if
nobody has named one, and gets its verdict. The tap then sends events, and `explain` adds it up.
"""
