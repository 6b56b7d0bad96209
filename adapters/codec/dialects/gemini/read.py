"""Reads a Gemini request that another client wrote.

Google takes every field in camel case and in snake case, and one object in place of a list.
"""

import re
from collections.abc import Iterator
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

# These hold the caller's own JSON, whose names and order the model sees.
_FREE_FORM = (
    *("args", "response", "parameters", "parametersJsonSchema"),
    *("responseSchema", "responseJsonSchema"),
)


def read(body: Json) -> Reading:
    body = _in_camel_case(body)
    config = body.get("generationConfig") or {}
    thinking = picked(config.get("thinkingConfig") or {}, "thinkingBudget", "thinkingLevel")
    calling = (body.get("toolConfig") or {}).get("functionCallingConfig") or {}
    turns = [_turn(index, content) for index, content in enumerate(_listed(body["contents"]))]
    return Reading(
        tools=[one for tool in _listed(body.get("tools")) for one in _tools_in(tool)],
        system=_listed((body.get("systemInstruction") or {}).get("parts")),
        system_slot=None,
        turns=turns,
        settings={
            "tool_choice": {"mode": "AUTO"} | calling,
            "reasoning": list(thinking.values()),
            "output_schema": config.get("responseJsonSchema") or config.get("responseSchema"),
            "images": any("inlineData" in part for turn in turns for part in turn.wire["content"]),
        },
        others=picked(body, "cachedContent"),
    )


def _turn(index: int, content: Json) -> WireTurn:
    parts = _listed(content.get("parts"))
    role: Role = "result" if any("functionResponse" in part for part in parts) else "user"
    return WireTurn(
        index, "assistant" if content.get("role") == "model" else role, {"content": parts}
    )


def _tools_in(tool: Json) -> Iterator[Declared]:
    for kind, value in tool.items():
        if kind != "functionDeclarations":
            yield Declared(kind, "", plain(value), {})
            continue
        for function in _listed(value):
            schema = "parameters" if "parameters" in function else "parametersJsonSchema"
            yield declared(function, function, schema)


def _listed(value: Any) -> list[Json]:
    return as_blocks([value] if isinstance(value, dict) else value)


def _in_camel_case(value: Any) -> Any:
    """`value` with its fields in one spelling and one order, and without the null ones."""
    if isinstance(value, list):
        return [_in_camel_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {re.sub("_(.)", lambda found: found[1].upper(), name): value[name] for name in value}
    return {
        name: field if name in _FREE_FORM else _in_camel_case(field)
        for name, field in sorted(fields.items())
        if field is not None
    }
