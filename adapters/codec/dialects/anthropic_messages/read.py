"""Reads a Messages request that another client wrote."""

from typing import Any

from warmwire.adapters.codec.dialects.reading import (
    Reading,
    WireTurn,
    as_blocks,
    declared,
    holds,
    picked,
    plain,
    slot_in,
)
from warmwire.adapters.codec.dialects.shared.fields import Json

_MARKABLE = ("text", "image", "document", "tool_use", "tool_result")


def read(body: Json) -> Reading:
    turns = [read_turn(index, message) for index, message in enumerate(body["messages"])]
    output = body.get("output_config") or {}
    return Reading(
        tools=[declared(tool, tool, "input_schema") for tool in body.get("tools") or ()],
        system=as_blocks(body.get("system")),
        system_slot=slot_in(body, "system", _MARKABLE),
        turns=turns,
        settings={
            "tool_choice": {"type": "auto"} | plain(body.get("tool_choice") or {}),
            "reasoning": _reasoning(body.get("thinking") or {}, output.get("effort")),
            "output_schema": plain(output.get("format") or body.get("output_format")),
            "images": holds(turns, "image"),
        },
        others=picked(body, "speed", "context_management", "mcp_servers", "anthropic_beta"),
    )


def read_turn(index: int, message: Json) -> WireTurn:
    role = message["role"]
    if role not in ("system", "user", "assistant"):
        raise ValueError(f"the role {role!r} is not one of this format's")
    blocks = [_block(block) for block in as_blocks(message.get("content"))]
    wire = message | {"content": blocks}
    answers = role == "user" and any(block.get("type") == "tool_result" for block in blocks)
    return WireTurn(
        index, "result" if answers else role, wire, slot_in(message, "content", _MARKABLE)
    )


def _block(block: Json) -> Json:
    if block.get("type") != "tool_result":
        return block
    return block | {"content": as_blocks(block.get("content"))}


def _reasoning(thinking: Json, effort: str | None) -> Any:
    mode = "off" if thinking.get("type") == "disabled" else thinking.get("type")
    return [setting for setting in (mode, thinking.get("budget_tokens"), effort) if setting]
