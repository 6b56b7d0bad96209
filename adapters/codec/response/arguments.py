"""Reads a tool call's arguments. A slip that leaves only one reading is forgiven; a cut is not."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.history.tools import Tool, json_schema
from warmwire.domain.request import Request

_fenced = re.compile(r"```(?:json)?(.*)```", re.DOTALL).fullmatch
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
# Ways in which models say that they have no arguments to give.
_NOTHING = ("null", "None", "[]", '""')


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
            value = parse_json(value)
    return value if isinstance(value, dict) else None


def _forgiven(text: str) -> Any:
    if fenced := _fenced(text):
        text = fenced[1].strip()
    # Some hosts send an empty object to open a call, and then the real one.
    text = text.removeprefix("{}") if text.startswith("{}{") else text
    # Others send the whole again after its fragments.
    half = text[: len(text) // 2]
    text = half if text == half * 2 else text
    try:
        return parse_json(_STRING.sub(_escaped, text))
    except ValueError:
        return None


def _escaped(string: re.Match[str]) -> str:
    """A JSON string, with the line breaks and tabs that a model left bare escaped."""
    return _CONTROL_CHARACTER.sub(lambda bare: json.dumps(bare[0])[1:-1], string[0])
