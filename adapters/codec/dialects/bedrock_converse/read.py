"""Reads a Converse request that another client wrote.

A cache point is a block of its own here. It is read as a marker on the block before it, so that
moving one changes neither a segment nor the numbers of the blocks after it.
"""

from typing import Any

from warmwire.adapters.codec.dialects.reading import (
    Declared,
    Reading,
    Role,
    WireTurn,
    as_blocks,
    declared,
    picked,
    plain,
)
from warmwire.adapters.codec.dialects.shared.fields import Json

_REASONING_FIELDS = ("thinking", "output_config", "reasoning_config", "reasoningConfig")


def read(body: Json) -> Reading:
    config, fields = body.get("toolConfig") or {}, body.get("additionalModelRequestFields") or {}
    # A managed prompt brings its own messages.
    turns = [_turn(index, message) for index, message in enumerate(body.get("messages") or ())]
    blocks = [block for turn in turns for block in turn.wire["content"]]
    results = [b for block in blocks for b in block.get("toolResult", {}).get("content") or ()]
    return Reading(
        tools=[_tool(tool) for tool in _blocks(config.get("tools"))],
        system=[_as_text(block) for block in _blocks(body.get("system"))],
        system_slot=None,
        turns=turns,
        settings={
            "tool_choice": config.get("toolChoice") or fields.get("tool_choice") or {"auto": {}},
            "reasoning": [_reasoning(one) for one in picked(fields, *_REASONING_FIELDS).values()],
            "output_schema": plain(body.get("outputConfig")),
            "images": any("image" in block for block in (*blocks, *results)),
        },
        others=picked(fields, "anthropic_beta", "context_management")
        | picked(body, "promptVariables"),
    )


def _turn(index: int, message: Json) -> WireTurn:
    blocks = _blocks(message.get("content"))
    role: Role = "result" if any("toolResult" in block for block in blocks) else "user"
    return WireTurn(
        index, "assistant" if message["role"] == "assistant" else role, {"content": blocks}
    )


def _blocks(content: Any) -> list[Json]:
    blocks: list[Json] = []
    for block in as_blocks(content):
        if "cachePoint" not in block:
            blocks.append({kind: _in_order(value) for kind, value in block.items()})
        else:
            blocks = blocks or [{}]
            blocks[-1]["cache_control"] = block["cachePoint"]
    return blocks


def _in_order(value: Any) -> Any:
    """A block's own fields in one order. What they hold may be the caller's JSON, and is kept."""
    return dict(sorted(value.items())) if isinstance(value, dict) else value


def _tool(tool: Json) -> Declared:
    return declared(tool, tool.get("toolSpec") or tool.get("systemTool") or {}, "inputSchema")


def _as_text(block: Json) -> Json:
    return block | (block.get("guardContent", {}).get("text") or {})


def _reasoning(setting: Any) -> Any:
    return "off" if setting == {"type": "disabled"} else plain(setting)
