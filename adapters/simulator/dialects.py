"""The wire formats on offer, by the end of the URL's path."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from warmwire.adapters.simulator.chat import read as chat_read
from warmwire.adapters.simulator.chat import write as chat_write
from warmwire.adapters.simulator.errors import anthropic_error, openai_error
from warmwire.adapters.simulator.messages import read as messages_read
from warmwire.adapters.simulator.messages import write as messages_write
from warmwire.adapters.simulator.prompt import Prompt
from warmwire.adapters.simulator.responses import read as responses_read
from warmwire.adapters.simulator.responses import write as responses_write
from warmwire.adapters.simulator.script import Turn
from warmwire.adapters.simulator.shapes import Json, Refusal


class Dialect(NamedTuple):
    read: Callable[[bytes, Mapping[str, str]], Prompt]
    whole: Callable[[Turn], Json]
    events: Callable[[Turn], Iterable[Json | str]]
    error: Callable[[Refusal, str], tuple[int, Json]] = openai_error
    id_header: str = "x-request-id"


def _unknown(raw: bytes, headers: Mapping[str, str]) -> Prompt:
    raise Refusal("not_found", f"The simulated vendor only serves {', '.join(_BY_PATH)}.")


_CHAT = Dialect(chat_read.read, chat_write.whole, chat_write.events)
_BY_PATH = {
    "/messages": Dialect(
        messages_read.read,
        messages_write.whole,
        messages_write.events,
        anthropic_error,
        "request-id",
    ),
    "/responses": Dialect(responses_read.read, responses_write.whole, responses_write.events),
    "/chat/completions": _CHAT,
}


def dialect_at(path: str) -> Dialect:
    served = (dialect for suffix, dialect in _BY_PATH.items() if path.endswith(suffix))
    return next(served, _CHAT._replace(read=_unknown))
