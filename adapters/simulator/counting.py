"""The endpoints that count a request's tokens. Each takes only some of its dialect's fields."""

from collections.abc import Collection

import msgspec

from warmwire.adapters.simulator.messages import read as messages
from warmwire.adapters.simulator.models import Endpoint
from warmwire.adapters.simulator.responses import read as responses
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


def count_messages(raw: bytes, endpoint: Endpoint) -> Json:
    body = {**_only(_MESSAGES_FIELDS, raw), "max_tokens": _ABOVE_ANY_THINKING_BUDGET}
    return {"input_tokens": messages.read(msgspec.json.encode(body), endpoint).tokens}


def count_responses(raw: bytes, endpoint: Endpoint) -> Json:
    _only(_RESPONSES_FIELDS, raw)
    return {"object": "response.input_tokens", "input_tokens": responses.read(raw, endpoint).tokens}


def _only(fields: Collection[str], raw: bytes) -> Json:
    body = msgspec.json.decode(raw, type=Json)
    for name in body:
        if name not in fields:
            raise Rejection("unknown_field", param=name)
    return body
