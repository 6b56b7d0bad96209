"""Reads the items of a Responses history."""

import re
from collections.abc import Sequence

from warmwire.adapters.codec.dialects import Json, as_blocks
from warmwire.adapters.codec.dialects.openai_responses import DIALECT
from warmwire.adapters.codec.dialects.openai_responses.read import read_turn
from warmwire.adapters.codec.foreign.histories.openai_parts import (
    arguments_of,
    input_part,
    instructions,
)
from warmwire.adapters.codec.foreign.histories.values import (
    NoEquivalent,
    check_fields,
    other_fields,
    reply_of,
    spelt_like,
    string,
)
from warmwire.domain.history.messages import (
    Message,
    Opaque,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
    ToolResult,
    User,
)
from warmwire.domain.history.tools import Tool

_PART_TYPES = ("input_text", "input_image", "input_file", "output_text")
# The items of a reply. Others, such as a compaction, stand for history that only the vendor has.
_REPLY_ITEMS = re.compile(r"message|reasoning|mcp_list_tools|\w+_call")


def is_item(message: Json) -> bool:
    """Whether this is of the Responses format. A role and a string are the same in both."""
    if "type" in message or "phase" in message:
        return True
    return any(block.get("type") in _PART_TYPES for block in as_blocks(message.get("content")))


def read_item(index: int, item: Json) -> Sequence[Message]:
    turn = read_turn(index, item)
    wire, kind = turn.wire, turn.wire["type"]
    if turn.role == "assistant" and _REPLY_ITEMS.fullmatch(kind):
        return [reply_of(_reply_parts(wire), DIALECT.name)]
    if kind == "message":
        check_fields(wire, "role", "content", "id", "status")
        if turn.role == "system":
            return instructions(wire["content"])
        return [User(spelt_like(item["content"], [input_part(b) for b in wire["content"]]))]
    if kind == "function_call_output":
        check_fields(wire, "call_id", "output", "id", "status", "name")
        content = spelt_like(item["output"], [input_part(block) for block in wire["output"]])
        return [ToolResult(string(wire, "call_id"), content)]
    if kind == "additional_tools":
        return [ToolChange([_tool(tool) for tool in wire["tools"]])]
    raise NoEquivalent(f"a {kind!r} item")


def _reply_parts(item: Json) -> list[Part]:
    kind = item["type"]
    if kind == "message":
        state = other_fields(item, "role", "content", "id", "status")
        return [_text(block, state) for block in item["content"]]
    if kind == "function_call":
        known = ("call_id", "name", "arguments", "parsed_arguments", "id", "status")
        call_id, state = string(item, "call_id"), other_fields(item, *known)
        return [ToolCall(call_id, string(item, "name"), arguments_of(item), state=state or None)]
    if kind == "reasoning":
        pieces = [*(item.get("summary") or ()), *(item.get("content") or ())]
        return [Thinking("".join(piece["text"] for piece in pieces), state=item)]
    return [Opaque(item)]


def _text(block: Json, state: Json) -> Text:
    name = "refusal" if block["type"] == "refusal" else "text"
    state = state | other_fields(block, name, "logprobs", "parsed")
    return Text(string(block, name), state=state or None)


def _tool(tool: Json) -> Tool:
    if tool["type"] != "function":
        raise NoEquivalent(f"a {tool['type']!r} tool")
    check_fields(tool, "name", "description", "parameters")
    return Tool(tool["name"], tool.get("description") or "", tool["parameters"])
