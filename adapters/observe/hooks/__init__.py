"""The tap. `client` hooks into httpx or httpx2, and shows each request to the `listener`.

`body` copies the response to it as the host reads. Every step runs under the `guard`.
"""
