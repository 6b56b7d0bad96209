"""What the histories of every format need: plain values, media, and errors that say where."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from warmwire.adapters.codec.dialects import Json, plain
from warmwire.adapters.codec.vendors import CLAUDE_BINDS_THINKING
from warmwire.domain.history.messages import Assistant, Message, Part, Text, parts_of
from warmwire.domain.history.summaries import as_summarised
from warmwire.domain.text import one_line


class NoEquivalent(ValueError):
    def __init__(self, what: str, advice: str = "remove or replace it first") -> None:
        super().__init__(f"{what} has no equivalent; {advice}")


@contextmanager
def at_index(index: int) -> Iterator[None]:
    """Whatever is wrong with one message becomes a `ValueError` that names it."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"messages[{index}]: the field {error} is missing") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(one_line(f"messages[{index}]: {error}")) from None


def numbered(history: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    if isinstance(history, str | bytes | Mapping) or hasattr(history, "model_dump"):
        raise TypeError(f"expected a list of messages, not a {type(history).__name__}")
    return enumerate(history)


def as_sent(messages: Iterable[Message]) -> Iterable[tuple[int, Any]]:
    """The numbered messages, with a summary in place of the turns that it covers."""
    return as_summarised([message for _, message in numbered(messages)], _binds_thinking)


def _binds_thinking(reply: Assistant) -> bool:
    return re.search(CLAUDE_BINDS_THINKING, reply.model or "") is not None


def as_dict(message: Any) -> Json:
    """A copy of a message in plain dicts and lists, whichever of its parts are an SDK's objects."""
    copy = _plain_value(message)
    if not isinstance(copy, dict):
        raise TypeError(f"expected a dict or an SDK's message, not a {type(message).__name__}")
    return copy


def _plain_value(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return {name: _plain_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple | Iterator):
        return [_plain_value(item) for item in value]
    return value


def as_message(value: Any) -> Message:
    if not isinstance(value, Message):
        raise TypeError(f"expected one of warmwire's messages, not a {type(value).__name__}")
    return value


def without_foreign(
    message: Message, is_foreign: Callable[[Part, Assistant], bool], *, drop: bool
) -> Message | None:
    """A message less the parts that only another format can hold, or `None` if that is all of it.

    Unless `drop` allows their loss, such a part is refused.
    """
    if not isinstance(message, Assistant):
        return message
    foreign = [part for part in parts_of(message) if is_foreign(part, message)]
    if not foreign:
        return message
    if not drop:
        what = f"{type(foreign[0]).__name__} that did not come from this format"
        raise NoEquivalent(what, "pass drop_foreign=True to leave it out")
    kept = [part for part in parts_of(message) if not is_foreign(part, message)]
    return replace(message, content=kept) if kept else None


def other_fields(wire: Json, *known: str) -> Json:
    """The fields that say something, apart from the `known` ones and cache markers."""
    return {name: wire[name] for name in plain(wire) if name not in ("type", *known)}


def check_fields(wire: Json, *known: str) -> None:
    for name in other_fields(wire, *known):
        raise NoEquivalent(f"the field {name!r}")


def string(wire: Json, name: str) -> str:
    value = wire[name]
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not a {type(value).__name__}")
    return value


def text_in(block: Json) -> Text:
    check_fields(block, "text")
    return Text(string(block, "text"))


def from_base64(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except (ValueError, AttributeError):
        raise ValueError("a file's data is not base64 text") from None


def remote(what: str, by: str = "a URL or an id") -> NoEquivalent:
    return NoEquivalent(f"{what} given by {by}", "put the file's data in its place")


def spelt_like(given: Any, parts: Sequence[Any]) -> Any:
    """Content that was a string stays one, so that it goes back out as it came."""
    return given if isinstance(given, str) else parts


def reply_of(content: Any, dialect: str) -> Assistant:
    """An assistant's turn, which names its format if a part holds something only that one takes."""
    reply = Assistant(content)
    has_state = any(getattr(part, "state", None) for part in parts_of(reply))
    return Assistant(content, dialect=dialect) if has_state else reply
