"""The wire formats on offer, and the endpoints that count their tokens, by the URL's path."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import msgspec

from warmwire.adapters.simulator import errors
from warmwire.adapters.simulator.chat import read as chat_read
from warmwire.adapters.simulator.chat import write as chat_write
from warmwire.adapters.simulator.messages import read as messages_read
from warmwire.adapters.simulator.messages import write as messages_write
from warmwire.adapters.simulator.models import Endpoint
from warmwire.adapters.simulator.prompt import Prompt
from warmwire.adapters.simulator.responses import read as responses_read
from warmwire.adapters.simulator.responses import write as responses_write
from warmwire.adapters.simulator.script import ServedTurn
from warmwire.adapters.simulator.shapes import Json, Rejection

_MESSAGES_FIELDS = (
    *("model", "messages", "system", "tools", "tool_choice", "thinking", "output_config"),
    *("cache_control", "speed"),
)
_RESPONSES_FIELDS = (
    *("model", "input", "instructions", "tools", "tool_choice", "reasoning", "text"),
    *("parallel_tool_calls", "personality", "truncation", "conversation", "previous_response_id"),
)
_ABOVE_ANY_THINKING_BUDGET = 10**6


def _count_messages(raw: bytes, endpoint: Endpoint) -> Json:
    body = {**_only(_MESSAGES_FIELDS, raw), "max_tokens": _ABOVE_ANY_THINKING_BUDGET}
    return {"input_tokens": messages_read.read(msgspec.json.encode(body), endpoint).tokens}


def _count_responses(raw: bytes, endpoint: Endpoint) -> Json:
    _only(_RESPONSES_FIELDS, raw)
    return {
        "object": "response.input_tokens",
        "input_tokens": responses_read.read(raw, endpoint).tokens,
    }


def _only(fields: Collection[str], raw: bytes) -> Json:
    body = msgspec.json.decode(raw, type=Json)
    for name in body:
        if name not in fields:
            raise Rejection("unknown_field", param=name)
    return body


class WireFormat(NamedTuple):
    read: Callable[[bytes, Endpoint], Prompt]
    whole: Callable[[ServedTurn], Json]
    events: Callable[[ServedTurn], Iterable[Json | str]]
    error: Callable[[Rejection, str], tuple[int, Json]] = errors.openai_error
    over_limit: Callable[[Prompt, int], Rejection] = errors.openai_over_limit
    id_header: str = "x-request-id"
    counter: Callable[[bytes, Endpoint], Json] | None = None  # Set where the path only counts.


def _unknown(raw: bytes, endpoint: Endpoint) -> Prompt:
    raise Rejection("not_found", f"The simulated vendor only serves {', '.join(_BY_PATH)}.")


_CHAT = WireFormat(chat_read.read, chat_write.whole, chat_write.events)
_RESPONSES = WireFormat(responses_read.read, responses_write.whole, responses_write.events)
_MESSAGES = WireFormat(
    messages_read.read,
    messages_write.whole,
    messages_write.events,
    errors.anthropic_error,
    errors.anthropic_over_limit,
    "request-id",
)
_BY_PATH = {
    "/messages": _MESSAGES,
    "/messages/count_tokens": _MESSAGES._replace(counter=_count_messages),
    "/responses": _RESPONSES,
    "/responses/input_tokens": _RESPONSES._replace(counter=_count_responses),
    "/chat/completions": _CHAT,
}


def dialect_at(path: str) -> WireFormat:
    served = (dialect for suffix, dialect in _BY_PATH.items() if path.endswith(suffix))
    return next(served, _CHAT._replace(read=_unknown))
