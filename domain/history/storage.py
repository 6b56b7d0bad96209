"""Histories as versioned JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any, get_args

import msgspec

from warmwire.domain.history.messages import Message, Part

FORMAT = "warmwire.messages"
VERSION = 3
# How deeply the JSON of a file is sure to be read.
MAX_DEPTH = 256
DEPTH_LIMIT = f"nested deeper than the limit of {MAX_DEPTH} levels"

_TYPES = {kind.__name__: kind for kind in (*get_args(Message), *get_args(Part))}


def dump_messages(messages: Iterable[Message]) -> str:
    """A history as JSON text, which `load_messages` reads back with nothing lost."""
    document = {"format": FORMAT, "version": VERSION, "messages": to_plain(messages)}
    # The standard library escapes lone surrogates, which msgspec refuses.
    return json.dumps(document)


def load_messages(text: str | bytes) -> list[Message]:
    """The history that `dump_messages` saved. Anything else raises a `ValueError`."""
    return from_plain(open_document(text, FORMAT, VERSION).get("messages"))


def open_document(text: str | bytes, name: str, newest_version: int) -> dict[str, Any]:
    """Parse a stored file and check that it is of a format and version that can be read."""
    try:
        document = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except RecursionError:
        raise ValueError(f"its JSON is {DEPTH_LIMIT}") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != name:
        raise ValueError(f'expected a JSON object with "format": "{name}"')
    version = document.get("version")
    if version not in range(1, newest_version + 1):
        raise ValueError(
            f"{name} version {version!r} cannot be read: this warmwire reads up to "
            f"version {newest_version}. If a newer one wrote it, upgrade."
        )
    return document


def to_plain(items: Iterable[Message | Part]) -> list[dict[str, Any]]:
    return [_dump(item) for item in items]


def from_plain(stored: object) -> list[Message]:
    return _load_all(stored, "messages", Message)


def _dump(item: Message | Part) -> dict[str, Any]:
    stored: dict[str, Any] = {"type": type(item).__name__}
    for field in fields(item):
        value = getattr(item, field.name)
        if field.name == "content" and not isinstance(value, str):
            stored["content"] = to_plain(value)
        elif field.name == "add":
            stored["add"] = [asdict(tool) for tool in value]
        elif field.name == "remove":
            stored["remove"] = list(value)
        elif value is not field.default:
            stored[field.name] = msgspec.to_builtins(value) if field.name == "data" else value
    return stored


def _load_all(stored: object, path: str, allowed: Any) -> list[Any]:
    if not isinstance(stored, list):
        raise ValueError(f"{path} must be a list")
    return [_load(item, f"{path}[{index}]", allowed) for index, item in enumerate(stored)]


def _load(stored: object, path: str, allowed: Any) -> Any:
    values = dict(stored) if isinstance(stored, dict) else {}
    kind: Any = _TYPES.get(str(values.pop("type", None)))
    if kind not in get_args(allowed):
        names = ", ".join(kind.__name__ for kind in get_args(allowed))
        raise ValueError(f'{path} needs a "type", one of {names}')
    if not isinstance(values.get("content", ""), str):
        values["content"] = _load_all(values["content"], f"{path}.content", Part)
    try:
        for field in fields(kind):
            # Arguments are kept whatever their shape; encoding mends those that are no object.
            if field.name in values and field.name not in ("content", "args"):
                values[field.name] = msgspec.convert(values[field.name], field.type)
        return kind(**values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
