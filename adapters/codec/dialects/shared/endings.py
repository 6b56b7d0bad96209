"""What the word that ends a reply means.

One table serves every dialect, because gateways pass on the words of the vendor behind them.
"""

import re

from warmwire.domain.errors import (
    InvalidRequestError,
    MalformedResponseError,
    MalformedToolArgsError,
    OverloadedError,
    ProviderError,
    ServerError,
)
from warmwire.domain.result import StopReason

# The word of a vendor that could not hold the model to a schema. Only its calls are unusable.
SCHEMA_BROKEN = "schema_enforcement_failed"

Meaning = StopReason | type[ProviderError]

# Tried in order, on the word in lower case.
_MEANINGS: tuple[tuple[str, Meaning], ...] = (
    ("^(stop|stop_sequence|end_turn|completed|eos|eos_token|tool_use|tool_calls?)$", "stop"),
    ("^function_call$", "stop"),
    ("length$|^max_(output_)?tokens$|context_window_exceeded|^continuation$", "max_tokens"),
    ("^pause_turn$", "paused"),
    ("refusal|filter|guardrail|moderation|safety|sensitive|toxic|armor|jailbreak", "refusal"),
    ("recitation|blocklist|prohibited|spii|^language$|^escalation$", "refusal"),
    (SCHEMA_BROKEN, "unknown"),
    ("^malformed_(function|tool)", MalformedToolArgsError),
    ("^malformed_", MalformedResponseError),
    ("missing_thought_signature", InvalidRequestError),
    ("insufficient_system_resource|overload|capacity", OverloadedError),
    ("error|fail|abort|cancel|interrupt|timeout|timed_out", ServerError),
)


def meaning_of(word: str) -> Meaning:
    """The stop reason that a vendor's word stands for, or the error if it reports a failure."""
    word = word.lower()
    return next((meaning for pattern, meaning in _MEANINGS if re.search(pattern, word)), "unknown")
