"""Undoes a response's content encodings a bounded piece at a time, with urllib3's decoders.

httpx inflates a whole read at once, and a few hundred bytes can stand for gigabytes.
"""

import asyncio
import sys
from collections.abc import AsyncIterator

from warmwire.adapters.codec.limits import MAX_STREAM_BYTES, too_large
from warmwire.domain.errors import MalformedResponseError

_PIECE = 1 << 16
_MAX_LAYERS = 4
_DECODERS = {
    "gzip": "GzipDecoder",
    "x-gzip": "GzipDecoder",
    "deflate": "DeflateDecoder",
    "br": "BrotliDecoder",
    "zstd": "ZstdDecoder",
}


def decompressed(body: AsyncIterator[bytes], content_encoding: str) -> AsyncIterator[bytes]:
    """The plain body. Names that are no compression, such as `identity`, are passed over."""
    names = [name.strip() for name in content_encoding.lower().split(",")]
    known = [name for name in reversed(names) if name in _DECODERS]
    if len(known) > _MAX_LAYERS:
        raise _undecodable(f"it is compressed more than {_MAX_LAYERS} times", retryable=False)
    for name in known:
        body = _inflated(body, name)
    return body


async def _inflated(body: AsyncIterator[bytes], name: str) -> AsyncIterator[bytes]:
    from urllib3 import response

    if not hasattr(response, _DECODERS[name]) or (name == "br" and _brotli_is_unbounded()):
        raise _undecodable(f"{name} needs pip install 'urllib3[brotli,zstd]'", retryable=False)
    decoder, size = getattr(response, _DECODERS[name])(), 0
    async for data in body:
        try:
            while piece := decoder.decompress(data, _PIECE):
                data, size = b"", size + len(piece)
                if size > MAX_STREAM_BYTES:
                    raise too_large("the decompressed reply", MAX_STREAM_BYTES)
                yield piece
                if len(piece) >= _PIECE:
                    await asyncio.sleep(0)
        except response.BaseHTTPResponse.DECODER_ERROR_CLASSES as error:
            raise _undecodable(str(error)) from None


def _brotli_is_unbounded() -> bool:
    """Before 1.2 it cannot limit its output, and urllib3 only warns."""
    brotli = sys.modules.get("brotlicffi") or sys.modules["brotli"]
    return not hasattr(brotli.Decompressor, "can_accept_more_data")


def _undecodable(reason: str, *, retryable: bool | None = None) -> MalformedResponseError:
    return MalformedResponseError(
        f"the reply cannot be decompressed: {reason}", retryable=retryable
    )
