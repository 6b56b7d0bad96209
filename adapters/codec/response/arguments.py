"""Reads a tool call's arguments. A slip that leaves only one reading is forgiven; a cut is not."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.history.tools import Tool, json_schema
from warmwire.domain.request import Request

_fenced = re.compile(r"```(?:json)?(.*)```", re.DOTALL).fullmatch
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
# Ways in which models say that they have no arguments to give.
_NOTHING = ("null", "None", "[]", '""')
_next_value = json.JSONDecoder(strict=False).raw_decode
_blanks = re.compile(r"\s*").match


class ToolSchemas:
    """The schemas of a request's tools. Each is worked out once, and only if it is needed."""

    def __init__(self, request: Request | None) -> None:
        self._request = request
        self._schemas: dict[str, dict[str, Any]] = {}

    def of(self, name: str) -> dict[str, Any]:
        """The schema of a tool's arguments, which is empty for a tool that is not on offer."""
        if name not in self._schemas:
            tool = self._tools.get(name)
            self._schemas[name] = json_schema(tool.parameters) if tool else {}
        return self._schemas[name]

    @property
    def names(self) -> Collection[str]:
        return self._tools.keys()

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        return self._request.current_tools if self._request else {}


def says_nothing(text: str) -> bool:
    return text.strip() in _NOTHING


def read_arguments(text: str) -> dict[str, Any] | None:
    """The object that `text` stands for, or `None` if there is not exactly one."""
    text = text.strip()
    if not text:
        return {}
    try:
        value = parse_json(text)
    except ValueError:
        value = _forgiven(text)
    if isinstance(value, str):
        # The object was encoded twice.
        with suppress(ValueError):
            value = parse_json(told_once([value]))
    return value if isinstance(value, dict) else None


def told_once(pieces: Sequence[str]) -> str:
    """The text of one call's fragments, without what the host said more than once.

    Fragments that join into JSON are joined, as are any that have no better reading.
    """
    for reading in _readings(pieces):
        if told := _one_object(reading):
            return told
    return "".join(pieces)


def grows_into(earlier: object, later: object) -> bool:
    """Whether `earlier` is the same as `later`, or is how that looked before it was finished."""
    match earlier, later:
        case dict(), dict():
            return all(key in later and grows_into(v, later[key]) for key, v in earlier.items())
        case list(), list():
            return len(earlier) <= len(later) and all(map(grows_into, earlier, later))
        case str(), str():
            return later.startswith(earlier)
    return earlier == later


def _readings(pieces: Sequence[str]) -> Iterator[str]:
    yield "".join(pieces)
    # Each fragment was sent twice.
    if pieces[::2] == pieces[1::2]:
        yield "".join(pieces[::2])
    # A fragment that starts with all the text so far takes its place.
    told: list[str] = []
    size = 0
    for piece in pieces:
        if told == ["{}"] or (len(piece) >= size and piece.startswith("".join(told))):
            told, size = [], 0
        told.append(piece)
        size += len(piece)
    yield "".join(told)
    # Each fragment is the object so far, closed off.
    if all(piece.rstrip().endswith("}") for piece in pieces):
        drafts = list(map(read_arguments, pieces))
        if None not in drafts and all(grows_into(*pair) for pair in pairwise(drafts)):
            yield from pieces[-1:]


def _one_object(text: str) -> str | None:
    """The object in a row of JSON values, if the others only repeat it or say nothing."""
    found, kept, at = None, None, len(text) - len(text.lstrip())
    while at < len(text):
        try:
            value, end = _next_value(text, at)
        except (ValueError, RecursionError):
            return None
        if value and (not isinstance(value, dict) or (kept and value != kept)):
            return None
        if isinstance(value, dict) and not kept:
            found, kept = text[at:end], value
        at = blanks.end() if (blanks := _blanks(text, end)) else end
    return found


def _forgiven(text: str) -> Any:
    if fenced := _fenced(text):
        text = fenced[1].strip()
    try:
        return parse_json(_STRING.sub(_escaped, text))
    except ValueError:
        return None


def _escaped(string: re.Match[str]) -> str:
    """A JSON string, with the line breaks and tabs that a model left bare escaped."""
    return _CONTROL_CHARACTER.sub(lambda bare: json.dumps(bare[0])[1:-1], string[0])
