"""The tap. `client` hooks into httpx or httpx2, and shows each request to the `listener`.

`body` copies the response to it as the host reads. Every step runs under the `guard`.
`everywhere` does this for all the clients of a process through `patches`, and for aiohttp's too
through `aiohttp_calls`. `spool` keeps the calls for a report.
"""
