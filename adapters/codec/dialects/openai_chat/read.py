"""Reads a Chat Completions request that another client wrote."""

from warmwire.adapters.codec.dialects.reading import (
    Declared,
    Reading,
    Role,
    WireTurn,
    as_blocks,
    declared,
    holds,
    opening_system,
    picked,
    plain,
    serial_calls,
    slot_in,
)
from warmwire.adapters.codec.dialects.shared.fields import Json

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "result",
    "function": "result",
}
_MARKABLE = ("text", "image_url", "file")
_REASONING_FIELDS = ("reasoning_effort", "reasoning", "thinking", "enable_thinking")


def read(body: Json) -> Reading:
    head, turns = opening_system([read_turn(i, m) for i, m in enumerate(body["messages"])])
    return Reading(
        tools=[_tool(tool) for tool in body.get("tools") or body.get("functions") or ()],
        system=[block for turn in head for block in turn.wire["content"]],
        system_slot=head[-1].slot if head else None,
        turns=turns,
        settings={
            "tool_choice": plain(body.get("tool_choice")) or "auto",
            "reasoning": plain(list(picked(body, *_REASONING_FIELDS).values())),
            "output_schema": plain(body.get("response_format")),
            "images": holds(turns, "image_url"),
        },
        others=picked(body, "prompt_cache_key", "verbosity", "service_tier") | serial_calls(body),
    )


def read_turn(index: int, message: Json) -> WireTurn:
    role = _ROLES.get(message["role"])
    if role is None:
        raise ValueError(f"the role {message['role']!r} is not one of this format's")
    wire = message | {"content": as_blocks(message.get("content"))}
    slot = None if role == "assistant" else slot_in(message, "content", _MARKABLE)
    return WireTurn(index, role, wire, slot)


def _tool(tool: Json) -> Declared:
    return declared(tool, tool.get("function") or tool.get("custom") or tool, "parameters")
