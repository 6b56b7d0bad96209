"""Fetches models.dev's `api.json`."""

from warmwire.ports.transport import HttpRequest, Timeouts, Transport

_LARGEST_DOCUMENT = 64 << 20


async def download(url: str, transport: Transport) -> bytes:
    request = HttpRequest(
        url, method="GET", headers={"accept-encoding": "gzip"}, timeouts=Timeouts(total=60)
    )
    data = bytearray()
    async with transport.send(request) as response:
        if response.status != 200:
            raise ValueError(f"HTTP {response.status}")
        async for piece in response.body:
            data += piece
            if len(data) > _LARGEST_DOCUMENT:
                raise ValueError("it is larger than 64 MiB")
    return bytes(data)
