"""The recording format: one JSON document that is whole after every exchange."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from xxhash import xxh3_128_hexdigest

from warmwire.adapters.codec.encoding import Encoded
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.errors import ConfigError
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import CacheMode, Request, SystemBlock, Tool, json_schema
from warmwire.domain.storage import from_plain, open_document, to_plain
from warmwire.ports.transport import HttpRequest

FORMAT = "warmwire.recording"
VERSION = 1

_OPENING = f'{{"format": "{FORMAT}", "version": {VERSION}, "exchanges": ['.encode()
_CLOSING = b"\n]}\n"
_PLAIN_OPTIONS = ("max_tokens", "temperature", "reasoning", "session_id", "extra_body")


class Failure(msgspec.Struct):
    type: str
    message: str
    retry_after: float | None = None


class Response(msgspec.Struct, kw_only=True):
    """Times are seconds since the send. A byte that is not UTF-8 is an escaped surrogate."""

    status: int | None = None
    headers: dict[str, str] = {}
    headers_at: float = 0
    chunks: list[tuple[float, str]] = []
    failure: Failure | None = None
    ended_at: float = 0

    def pieces(self) -> list[tuple[float, bytes]]:
        return [(at, text.encode(errors="surrogateescape")) for at, text in self.chunks]


class Exchange(msgspec.Struct, kw_only=True):
    """Besides what was sent, all that it was encoded from, so that it can be encoded again."""

    sent_at: float
    vendor: Vendor
    model: str
    facts: ModelFacts | None
    stream: bool
    refresh: bool
    cache: CacheMode
    declared: tuple[Invalidation, ...]
    request: dict[str, Any]
    segments: list[str]
    path: str
    body_digest: str
    body: dict[str, Any]
    response: Response

    def load_request(self) -> Request:
        stored = self.request
        tools = {tool["name"]: Tool(**tool) for tool in stored["tools"]}
        choice = stored["tool_choice"]
        return Request(
            from_plain(stored["messages"]),
            model=self.model,
            cache=self.cache,
            system=[SystemBlock(**block) for block in stored["system"]],
            tools=list(tools.values()),
            tool_choice=tools[choice["name"]] if isinstance(choice, dict) else choice,
            output_schema=stored["output_schema"],
            **{name: stored[name] for name in _PLAIN_OPTIONS},
        )


def dump_request(request: Request) -> dict[str, Any]:
    """Everything but `extra_headers`, which may hold credentials."""
    choice, schema = request.tool_choice, request.output_schema
    return {
        **{name: getattr(request, name) for name in _PLAIN_OPTIONS},
        "tool_choice": {"name": choice.name} if isinstance(choice, Tool) else choice,
        "output_schema": None if schema is None else json_schema(schema),
        "tools": request.tools,
        "system": request.system_blocks,
        "messages": to_plain(request.history),
    }


def render(exchange: Exchange) -> str:
    return json.dumps(msgspec.to_builtins(exchange, str_keys=True), indent=1)


def reserve(path: Path) -> None:
    """Make sure that `path` can be written, and lose nothing that it holds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        if file.tell() == 0:
            file.write(_OPENING + _CLOSING)


def start(path: Path) -> None:
    path.write_bytes(_OPENING + _CLOSING)


def append(path: Path, rendered: str) -> None:
    with path.open("r+b") as file:
        is_first = file.seek(-len(_CLOSING), os.SEEK_END) == len(_OPENING)
        file.write((b"\n" if is_first else b",\n") + rendered.encode() + _CLOSING)


def read(path: str | os.PathLike[str]) -> list[Exchange]:
    try:
        document = open_document(Path(path).read_bytes(), FORMAT, VERSION)
        exchanges = msgspec.convert(document.get("exchanges"), list[Exchange])
        for exchange in exchanges:
            exchange.load_request()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, LookupError) as error:
        raise ConfigError(f"{path} is not a readable recording: {error}") from None
    return exchanges


def path_of(request: HttpRequest) -> str:
    return urlsplit(request.url).path


def digest_of(request: HttpRequest) -> str:
    return xxh3_128_hexdigest(request.body)


def segment_lines(request: HttpRequest) -> list[str]:
    """`digest path`, a line for each segment."""
    segments = request.context.segments if isinstance(request.context, Encoded) else ()
    return [f"{segment.digest:016x} {segment.path}" for segment in segments]
