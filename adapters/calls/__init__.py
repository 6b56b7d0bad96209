"""One call, from start to end. It leaves bytes to the codec, and reaches all I/O through ports.

The `client` asks the `registry` for a `provider`, which starts a `call`. The call makes attempts
until one succeeds or `retries` gives up. An `attempt` has its `tenant` encode and sign the request,
and `tracking` tell the ledger. A `registered` provider can take the attempt's place.
"""
