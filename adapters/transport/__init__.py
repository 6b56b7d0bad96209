"""The live transports: `live` on httpx, and `on_aiohttp`. Both send a request in the same steps.

1. `pooled` finds the connections of the running event loop, and starts a `round_trip`.
2. `pool` lends it one, with the proxy and certificates that `environment` reads.
3. The round trip talks to its HTTP library, while `watchdog` keeps the timeouts.
4. `compression` inflates the body, and `faults` words whatever went wrong.

A round trip has a task of its own, so a caller's cancellation never interrupts the library.
"""
