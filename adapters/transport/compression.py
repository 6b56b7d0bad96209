"""Undoes a response's content encodings a bounded piece at a time.

The HTTP libraries inflate a whole read at once, and a few hundred bytes can stand for gigabytes.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from importlib import import_module

from warmwire.adapters.codec.limits import MAX_STREAM_BYTES, MIB, too_large
from warmwire.domain.errors import MalformedResponseError

_PIECE = 1 << 16
_MAX_LAYERS = 4
_ZSTD_WINDOW = 32 * MIB
# zstandard cannot limit its output, but this much input gives at most 2 MiB.
_ZSTD_INPUT = 64

Inflate = Callable[[bytes], Iterator[bytes]]


def decompressed(body: AsyncIterator[bytes], content_encoding: str) -> AsyncIterator[bytes]:
    """The plain body. Names that are no compression, such as `identity`, are passed over."""
    names = [name.strip() for name in content_encoding.lower().split(",")]
    known = [name for name in reversed(names) if name in _INFLATERS]
    return _inflated(body, known) if known else body


async def _inflated(body: AsyncIterator[bytes], names: list[str]) -> AsyncIterator[bytes]:
    if len(names) > _MAX_LAYERS:
        raise _undecodable(f"it is compressed more than {_MAX_LAYERS} times", retryable=False)
    layers = [_Layer(name) for name in names]
    async for data in body:
        pieces: Iterable[bytes] = (data,)
        for layer in layers:
            pieces = layer.inflate(pieces)
        for piece in pieces:
            if piece:
                yield piece
            if len(piece) >= _PIECE:
                await asyncio.sleep(0)


class _Layer:
    """One of a body's encodings, and how much has come out of it."""

    def __init__(self, name: str) -> None:
        self._size = 0
        try:
            self._inflate, self._error = _INFLATERS[name]()
        except ImportError as error:
            raise _undecodable(f"{name} needs the package {error.name}", retryable=False) from None

    def inflate(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        try:
            for data in filter(None, pieces):
                for piece in self._inflate(data):
                    self._size += len(piece)
                    if self._size > MAX_STREAM_BYTES:
                        raise too_large("the decompressed reply", MAX_STREAM_BYTES)
                    yield piece
        except self._error as error:
            raise _undecodable(str(error)) from None


def _zlib() -> tuple[Inflate, type[Exception]]:
    stream = None

    def inflate(data: bytes) -> Iterator[bytes]:
        nonlocal stream
        if stream is None:
            # Servers send `deflate` both with zlib's header and bare. 0x1F opens gzip's header.
            has_header = data[0] == 0x1F or data[0] & 0x0F == zlib.DEFLATED
            stream = zlib.decompressobj(zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS)
        while not stream.eof and (piece := stream.decompress(data, _PIECE)):
            yield piece
            data = stream.unconsumed_tail

    return inflate, zlib.error


def _brotli() -> tuple[Inflate, type[Exception]]:
    brotli = import_module("brotli")
    stream = brotli.Decompressor()
    if not hasattr(stream, "can_accept_more_data"):
        raise ImportError(name="brotli>=1.2")

    def inflate(data: bytes) -> Iterator[bytes]:
        while piece := stream.process(data, output_buffer_limit=_PIECE):
            yield piece
            data = b""

    return inflate, brotli.error


def _zstd() -> tuple[Inflate, type[Exception]]:
    zstandard = import_module("zstandard")
    decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    stream = decompressor.decompressobj(read_across_frames=True)

    def inflate(data: bytes) -> Iterator[bytes]:
        for start in range(0, len(data), _ZSTD_INPUT):
            yield stream.decompress(data[start : start + _ZSTD_INPUT])

    return inflate, zstandard.ZstdError


def _undecodable(reason: str, *, retryable: bool | None = None) -> MalformedResponseError:
    return MalformedResponseError(
        f"the reply cannot be decompressed: {reason}", retryable=retryable
    )


_INFLATERS = {"gzip": _zlib, "x-gzip": _zlib, "deflate": _zlib, "br": _brotli, "zstd": _zstd}
