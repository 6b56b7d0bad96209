"""VCR's cassettes, in YAML or JSON, as Python's vcrpy and Ruby's VCR write them."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, BinaryIO

import msgspec

from warmwire.adapters.observe.logs import exchange
from warmwire.adapters.observe.logs.call import (
    UNRELATED,
    Clue,
    FindTarget,
    LogFormat,
    LoggedCall,
    Skipped,
    seconds_of,
)
from warmwire.adapters.observe.logs.compressed import inflated
from warmwire.adapters.observe.logs.nesting import parse_shallow
from warmwire.adapters.observe.logs.streaming import OPENING_BYTES, items_at, opening_paths

_LISTS = ("interactions", "http_interactions")
_YAML_OPENING = re.compile(
    rb"""(?:\A(?:\xef\xbb\xbf)?|[\r\n])["']?(?:http_)?interactions["']? *:"""
    rb"""(?:\s|#.*+)*+[-\[][^:]{0,80}(?:request|response|recorded_at|id)["']?:"""
)
_Status = Annotated[int, msgspec.Meta(ge=0, le=999)]


class _CassetteMessage(msgspec.Struct, kw_only=True):
    headers: dict[str, Any] | None = None
    body: Any = None
    # Where earlier versions of vcrpy kept the body of a response to httpx.
    content: Any = None
    parsed_body: Any = None

    def header(self, name: str) -> str:
        found = (value for key, value in (self.headers or {}).items() if key.lower() == name)
        match next(found, None):
            case str(value) | [str(value), *_]:
                return value
        return ""

    def data(self) -> bytes:
        if self.parsed_body is not None:
            return msgspec.json.encode(self.parsed_body)
        match self.body or self.content or "":
            case {"base64_string": str(text)} if text:
                body = base64.b64decode(text)
            case str(text) | {"string": str(text)}:
                body = text.encode(errors="replace")
            case bytes(body) | {"string": bytes(body)}:
                pass
            case {"string": None}:
                body = b""
            case _:
                raise ValueError("a body of an unknown shape")
        return inflated(body, self.header("content-encoding"))


class _CassetteRequest(_CassetteMessage):
    method: str
    uri: str


class _CassetteStatus(msgspec.Struct):
    code: _Status


class _CassetteResponse(_CassetteMessage):
    status: _CassetteStatus | None = None
    status_code: _Status = 0


class _Interaction(msgspec.Struct):
    request: _CassetteRequest
    response: _CassetteResponse
    recorded_at: str | None = None


class _Cassette:
    """An interaction with no date is taken to follow the one before it at once."""

    def __init__(self) -> None:
        self._time = 0.0

    def exchange_in(self, fields: Any) -> exchange.LoggedExchange | Skipped:
        interaction = msgspec.convert(fields, _Interaction, strict=False)
        request, response = interaction.request, interaction.response
        if not exchange.is_model_call(request.method, request.uri):
            return UNRELATED
        with suppress(ValueError, OverflowError):
            date = response.header("date") or interaction.recorded_at or ""
            self._time = seconds_of(parsedate_to_datetime(date))
        try:
            sent, received = request.data(), response.data()
        except TypeError as error:
            raise ValueError("a parsed body that is not JSON") from error
        return exchange.LoggedExchange(
            url=request.uri,
            body=parse_shallow(sent),
            sent_at=self._time,
            answered_at=self._time,
            status=response.status.code if response.status else response.status_code,
            content_type=response.header("content-type"),
            response=received,
        )


def _recognises(clue: Clue) -> bool:
    if isinstance(clue, bytes):
        return bool(_YAML_OPENING.search(clue))
    return clue in [(name, part) for name in _LISTS for part in ("request", "response")]


def _interactions(file: BinaryIO) -> Iterator[Any]:
    is_yaml = _recognises(file.read(OPENING_BYTES))
    file.seek(0)
    if not is_yaml:
        return items_at(next(path[0] for path in opening_paths(file) if path[0] in _LISTS), file)

    from warmwire.adapters.observe.logs.yaml_items import items_under

    return items_under(_LISTS, file)


def _read(file: BinaryIO, name: str, find_target: FindTarget) -> Iterator[LoggedCall | Skipped]:
    return exchange.calls_in(_interactions, _Cassette().exchange_in, file, name, find_target)


FORMAT = LogFormat("VCR cassette", _recognises, _read, is_by_line=False)
