"""Traffic saved to a file, and played back. `file` and `schema` say what the file holds.

To record, `recorder` wraps a transport and masks each exchange's secrets, `rerecording` decides
when an older recording may go, and `writer` appends to the locked file.

To play back, `replay` takes the transport's place, and `matching` finds each request's exchange.
"""
