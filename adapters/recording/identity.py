"""How a request is recognised in a recording, without its credentials."""

from urllib.parse import urlsplit

from xxhash import xxh3_128_hexdigest

from warmwire.adapters.encoding.encoder import Encoded
from warmwire.ports.transport import HttpRequest


def path_of(request: HttpRequest) -> str:
    return urlsplit(request.url).path


def digest_of(request: HttpRequest) -> str:
    return xxh3_128_hexdigest(request.body)


def segment_lines(request: HttpRequest) -> list[str]:
    """`digest path`, a line for each segment."""
    segments = request.context.segments if isinstance(request.context, Encoded) else ()
    return [f"{segment.digest:016x} {segment.path}" for segment in segments]
