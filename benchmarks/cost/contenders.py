"""Who takes part, and with which options."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Ours:
    cache: Literal["off", "long"] | None = None
    keep_warm: Literal["setting", "block"] | None = None
    tool_changes: bool = True  # Otherwise it changes `Request.tools`.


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
    "warmwire, no ToolChange": Ours(tool_changes=False),
    "warmwire, keep_warm=True": Ours(keep_warm="setting"),
    "warmwire, keep_warm block": Ours(keep_warm="block"),
    "warmwire, 1h": Ours(cache="long"),
    "warmwire, 1h, keep_warm=True": Ours(cache="long", keep_warm="setting"),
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
