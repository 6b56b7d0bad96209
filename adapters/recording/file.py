"""The recording format: one JSON document that is whole after every exchange.

It is `{"format": "warmwire.recording", "version": …, "exchanges": […]}`. Each exchange repeats the
history. Request headers, the URL's query and credential-like response headers are left out.
"""

import codecs
import os
import re
from dataclasses import fields, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from xxhash import xxh3_128_hexdigest

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.request import Encoded, encode
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import Vendor
from warmwire.adapters.events import logger
from warmwire.adapters.recording.schema import Table, restored
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.errors import ConfigError
from warmwire.domain.history.storage import from_plain, open_document, to_plain
from warmwire.domain.history.tools import Tool, WebSearch, json_schema
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import CacheMode, Request, SystemBlock
from warmwire.ports.transport import HttpRequest

FORMAT = "warmwire.recording"
VERSION = 3

OPENING = f'{{"format": "{FORMAT}", "version": {VERSION}, "exchanges": ['.encode()
CLOSING = b"\n]}\n"
_ANY_OPENING = re.compile(rb'{"format": "warmwire\.recording", "version": \d+, "exchanges": \[')
# All that is inside an exchange is indented.
_END_OF_EXCHANGE = b"\n}"
# Those of an `Ask`, which an exchange stores under the same names.
SWITCHES = (
    "stream",
    "refresh",
    "fallback",
    "counting",
    "summarising",
    "history_is_cold",
    "tier_refused",
)
_STORED_APART = {"messages", "model", "system", "tools", "tool_choice", "output_schema", "cache"}
# Headers may hold credentials, and the others change nothing that is sent.
_NOT_STORED = {"extra_headers", "keep_warm", "quiet_model_fallback", "timeout", "restart"}
# By the time of sending, this has joined `extra_body`.
_NOT_STORED |= {"vendor_extra_body"}
_PLAIN_OPTIONS = [f.name for f in fields(Request) if f.name not in _STORED_APART | _NOT_STORED]
_LARGEST_NUMBER = 10**15
# Up to the year 3000. A clock that is set back during a call makes an interval negative.
_Seconds = Annotated[float, msgspec.Meta(ge=-32_503_680_000, le=32_503_680_000)]


class RecordedFailure(msgspec.Struct):
    type: str
    message: str
    retry_after: float | None = None


class RecordedResponse(msgspec.Struct, kw_only=True):
    """Times are seconds since the send. A byte that is not UTF-8 is an escaped surrogate."""

    status: int | None = None
    headers: dict[str, str] = {}
    headers_at: _Seconds = 0
    chunks: list[tuple[_Seconds, str]] = []
    failure: RecordedFailure | None = None
    ended_at: _Seconds = 0

    def pieces(self) -> list[tuple[float, bytes]]:
        return [(at, text.encode(errors="surrogateescape")) for at, text in self.chunks]


class RecordedExchange(msgspec.Struct, kw_only=True, dict=True):
    """Besides what was sent, all that it was encoded from, so that it can be encoded again."""

    version: int = 1
    sent_at: _Seconds
    stored_vendor: Table = msgspec.field(name="vendor")
    model: str
    stored_facts: Table | None = msgspec.field(name="facts")
    stream: bool
    refresh: bool
    fallback: bool = False
    counting: bool = False
    summarising: bool = False
    history_is_cold: bool = False
    tier_refused: bool = False
    cache: CacheMode
    stored_journal: list[Table] = msgspec.field(name="declared")
    request: dict[str, Any]
    # For a person who looks for a change. Nothing reads it back.
    segments: list[str] = []
    path: str
    body_digest: str
    body: dict[str, Any]
    response: RecordedResponse

    @cached_property
    def vendor(self) -> Vendor:
        return restored(self.stored_vendor, Vendor)

    @cached_property
    def facts(self) -> ModelFacts | None:
        return None if self.stored_facts is None else restored(self.stored_facts, ModelFacts)

    @cached_property
    def declared(self) -> tuple[Invalidation, ...]:
        return tuple(restored(entry, Invalidation) for entry in self.stored_journal)

    def check(self) -> None:
        """Raises if a part is damaged, so that this does not show in the middle of a replay."""
        self.request.setdefault("session_id", None)
        self.load_request()
        self.response.pieces()
        for name in ("vendor", "facts", "declared"):
            tables = msgspec.to_builtins(
                getattr(self, name), builtin_types=[Decimal], enc_hook=dict
            )
            _check_numbers(tables, name)

    def load_request(self) -> Request:
        stored = self.request
        choice = stored["tool_choice"]
        request = Request(
            from_plain(stored["messages"]),
            model=self.model,
            cache=self.cache,
            system=[restored(block, SystemBlock) for block in stored["system"]],
            tools=[_load_tool(tool) for tool in stored["tools"]],
            output_schema=stored["output_schema"],
            **{name: stored[name] for name in _PLAIN_OPTIONS if name in stored},
        )
        if isinstance(choice, dict):
            choice = request.current_tools[choice["name"]]
        return replace(request, tool_choice=choice)

    def encoded_for(self, target: Target) -> Encoded:
        """The stored request, as it is encoded today."""
        how = {name: getattr(self, name) for name in SWITCHES}
        return encode(Ask(self.load_request(), target, **how))


def dump_request(request: Request) -> dict[str, Any]:
    choice, schema = request.tool_choice, request.output_schema
    return {
        **{name: getattr(request, name) for name in _PLAIN_OPTIONS},
        "tool_choice": {"name": choice.name} if isinstance(choice, Tool) else choice,
        "output_schema": None if schema is None else json_schema(schema),
        "tools": [_dump_tool(tool) for tool in request.tools],
        "system": request.system_blocks,
        "messages": to_plain(request.history),
    }


def read(path: str | os.PathLike[str], *, with_counts: bool = False) -> list[RecordedExchange]:
    """A recording's model calls, and with `with_counts` its requests for a token count too."""
    try:
        document = _open(Path(path))
        exchanges = msgspec.convert(document.get("exchanges"), list[RecordedExchange])
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not a readable recording: {error}") from None
    for number, exchange in enumerate(exchanges, start=1):
        try:
            exchange.check()
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
            why = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ConfigError(
                f"{path} is not a readable recording: {why}, in exchange {number}"
            ) from None
    return [exchange for exchange in exchanges if with_counts or not exchange.counting]


def ask_of(request: HttpRequest) -> Ask | None:
    """What a request to a model was encoded from. Any other request has nothing."""
    return request.context if isinstance(request.context, Ask) else None


def path_of(request: HttpRequest) -> str:
    return urlsplit(request.url).path


def digest_of(request: HttpRequest) -> str:
    return xxh3_128_hexdigest(request.body)


def _open(path: Path) -> dict[str, Any]:
    """A recorder that was killed leaves the file cut short. Its whole exchanges still count."""
    text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return open_document(text, FORMAT, VERSION)
    except ValueError:
        opening = _ANY_OPENING.match(text)
        if not opening or text.rstrip().endswith(CLOSING.rstrip()):
            raise
    whole = b"".join(text.rpartition(_END_OF_EXCHANGE)[:2]) or opening[0]
    document = open_document(whole + CLOSING, FORMAT, VERSION)
    logger.warning("%s was cut short, and is read up to its last whole exchange", path)
    return document


def _check_numbers(value: object, place: str) -> None:
    if isinstance(value, dict | list | tuple):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_numbers(item, f"{place}.{name}")
    elif isinstance(value, int | float | Decimal) and not (
        Decimal(value).is_finite() and abs(Decimal(value)) < _LARGEST_NUMBER
    ):
        raise ValueError(f"{place} cannot be {value}")


def _dump_tool(tool: Tool | WebSearch) -> object:
    return {"web_search": tool} if isinstance(tool, WebSearch) else tool


def _load_tool(stored: dict[str, Any]) -> Tool | WebSearch:
    if "web_search" in stored:
        return restored(stored["web_search"], WebSearch)
    return restored(stored, Tool)
