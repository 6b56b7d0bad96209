"""The live transports, on httpx (`live`) and on aiohttp (`on_aiohttp`), and the parts they share.

Each exchange talks to its HTTP library from a task of its own. A caller's cancellation, however
often it comes, reaches only the caller, so it never interrupts the library's bookkeeping.
"""
