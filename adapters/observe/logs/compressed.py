"""Undoes the compression of a logged body. Some logs keep the header of one that they undid."""

from contextlib import suppress
from io import BytesIO

_LARGEST_BODY = 64 << 20
_GZIP = b"\x1f\x8b"


class CompressedError(Exception):
    """A body that is damaged, too large, or compressed in a way that nothing installed undoes."""


def inflated(body: bytes, content_encoding: str) -> bytes:
    # A cassette's headers are often filtered out.
    encoding = "gzip" if body.startswith(_GZIP) else content_encoding.strip().lower()
    if encoding in ("", "identity"):
        return body
    with suppress(UnicodeDecodeError):
        return body.decode().encode()
    from urllib3 import HTTPResponse, exceptions

    with suppress(exceptions.HTTPError):
        response = HTTPResponse(
            BytesIO(body), {"content-encoding": encoding}, preload_content=False
        )
        if (plain := response.read(_LARGEST_BODY)) != body and len(plain) < _LARGEST_BODY:
            return plain
    raise CompressedError
