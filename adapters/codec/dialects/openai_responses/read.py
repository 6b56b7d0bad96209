"""Reads a Responses request that another client wrote."""

from warmwire.adapters.codec.dialects.reading import (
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
}
_MARKABLE = ("input_text", "input_image", "input_file")
# Clients keep or drop these as they replay a reply, and the model sees none of them.
_BOOKKEEPING = ("id", "status", "annotations", "logprobs", "parsed", "parsed_arguments")


def read(body: Json) -> Reading:
    given = body.get("input") or []
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    every = [read_turn(index, item) for index, item in enumerate(items)]
    # Tools that are added in the history are no part of the system prompt.
    prompt = next((turn.index for turn in every if turn.wire["type"] != "message"), len(every))
    head, _ = opening_system(every[:prompt])
    turns = [_as_the_model_sees(turn) for turn in every[len(head) :]]
    if isinstance(given, str):
        # No block of the body holds this text, so no marker can go on it.
        turns = [WireTurn(0, "user", turns[0].wire)]
    text = body.get("text") or {}
    return Reading(
        tools=[declared(tool, tool, "parameters") for tool in body.get("tools") or ()],
        system=[
            *as_blocks(body.get("instructions")),
            *(block for turn in head for block in turn.wire["content"]),
        ],
        system_slot=head[-1].slot if head else None,
        turns=turns,
        settings={
            "tool_choice": _tool_choice(body.get("tool_choice")),
            "reasoning": list(picked(body.get("reasoning") or {}, "effort").values()),
            "output_schema": plain(text.get("format")),
            "images": holds(turns, "input_image"),
        },
        others=picked(body, "prompt_cache_key", "service_tier", "context_management")
        | picked(text, "verbosity")
        | serial_calls(body),
    )


def read_turn(index: int, item: Json) -> WireTurn:
    kind = item.get("type") or ("message" if "role" in item else "item_reference")
    wire = item | {"type": kind}
    if kind == "message":
        role = _ROLES.get(item["role"])
        if role is None:
            raise ValueError(f"the role {item['role']!r} is not one of this format's")
        if role == "assistant":
            return WireTurn(
                index, role, wire | {"content": as_blocks(item["content"], "output_text")}
            )
        wire["content"] = as_blocks(item["content"], "input_text")
        return WireTurn(index, role, wire, slot_in(item, "content", _MARKABLE))
    if kind == "function_call_output":
        wire["output"] = as_blocks(item["output"], "input_text")
        return WireTurn(index, "result", wire, slot_in(item, "output", _MARKABLE))
    if kind in ("additional_tools", "configuration_update"):
        return WireTurn(index, "system", wire)
    return WireTurn(index, "result" if kind.endswith("_output") else "assistant", wire)


def _as_the_model_sees(turn: WireTurn) -> WireTurn:
    if turn.wire["type"] not in ("message", "function_call", "function_call_output"):
        return turn
    wire = _without_bookkeeping(turn.wire)
    if "content" in wire:
        wire["content"] = [_without_bookkeeping(block) for block in wire["content"]]
    return WireTurn(turn.index, turn.role, wire, turn.slot)


def _without_bookkeeping(wire: Json) -> Json:
    return {name: wire[name] for name in wire if name not in _BOOKKEEPING}


def _tool_choice(choice: Json | str | None) -> Json | str:
    # Narrowing the tools that may be called is the vendor's way to keep the prefix.
    narrows = isinstance(choice, dict) and choice.get("type") == "allowed_tools"
    return "auto" if narrows or not choice else plain(choice)
