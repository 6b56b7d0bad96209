"""Who takes part, and with which options."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Ours:
    cache: Literal["off", "long"] | None = None
    keep_warm: bool = False


@dataclass(frozen=True)
class Peer:
    module: str
    pins: tuple[str, ...]
    options: dict[str, dict[str, Any]]


def _injection_points(ttl: str) -> dict[str, Any]:
    """All four markers: the tools, the system prompt and the last two messages."""
    places = (
        {"location": "tool_config"},
        {"location": "message", "role": "system"},
        {"location": "message", "index": -2},
        {"location": "message", "index": -1},
    )
    control = {"type": "ephemeral", "ttl": ttl}
    return {"cache_control_injection_points": [{**place, "control": control} for place in places]}


OURS = {
    "warmwire": Ours(),
    "warmwire, keep-warm": Ours(keep_warm=True),
    "warmwire, 1h": Ours(cache="long"),
    "warmwire, 1h, keep-warm": Ours(cache="long", keep_warm=True),
}

PEERS = (
    Peer(
        "with_pydantic_ai",
        ("pydantic-ai-slim[anthropic]==2.82.0", "anthropic==2.25.0"),
        {
            "pydantic-ai, default": {},
            "pydantic-ai, 5m": {"cache": True},
            "pydantic-ai, 1h": {"cache": "1h"},
        },
    ),
    Peer(
        "with_litellm",
        ("litellm==1.114.2",),
        {
            "LiteLLM, default": {},
            "LiteLLM, automatic 5m": {"ttl": "5m"},
            "LiteLLM, automatic 1h": {"ttl": "1h"},
            "LiteLLM, four points 5m": _injection_points("5m"),
            "LiteLLM, four points 1h": _injection_points("1h"),
        },
    ),
)
