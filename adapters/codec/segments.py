"""Cuts a request into segments: the pieces that a cache verdict can point at.

A request is first put in an `Outline`, which belongs to no dialect. So a body that another client
wrote can be cut in the same way as one of our own.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from xxhash import xxh3_64_intdigest

from warmwire.adapters.codec.dialects.dialect import Dialect, Draft, Plan
from warmwire.adapters.codec.dialects.fields import to_json
from warmwire.domain.cache.fingerprint import Section, Segment
from warmwire.domain.request import Request, Tool

# The same content from another speaker is another message.
_SEEDS = {"user": 0, "assistant": 1, "result": 2}


@dataclass(frozen=True, slots=True, kw_only=True)
class Outline:
    """What a cache depends on in one request, in wire form and without markers."""

    tools: Iterable[tuple[str, str, Any]]  # Name, description and parameters.
    system: Iterable[tuple[str, str]]  # Path and text.
    settings: Mapping[str, Any]
    messages: Iterable[tuple[int, str, Any]]  # Index, role and wire form.


def segments_of(outline: Outline) -> list[Segment]:
    segments = []

    def add(section: Section, path: str, value: Any) -> None:
        data = value.encode() if isinstance(value, str) else to_json(value)
        segments.append(Segment(path, data, xxh3_64_intdigest(data), section))

    for name, description, parameters in outline.tools:
        add("tools", f"tools[{name}].description", description)
        add("tools", f"tools[{name}].parameters", parameters)
    for path, text in outline.system:
        add("system", path, text)
    for name, value in outline.settings.items():
        add("settings", f"settings.{name}", value)
    for index, role, message in outline.messages:
        data = to_json(message)
        digest = xxh3_64_intdigest(data, _SEEDS[role])
        replied = role == "assistant"
        # Thinking that a vendor takes back is signed, under this name in every format.
        thinks = replied and b'"signature":' in data
        path = f"messages[{index}]"
        segments.append(Segment(path, data, digest, "messages", replied, role == "user", thinks))
    return segments


def outline_of(request: Request, plan: Plan, draft: Draft, dialect: Dialect) -> Outline:
    choice, thought, extras = plan.tool_choice, plan.thought, request.extra_body or {}
    settings = {
        "tool_choice": [choice.name] if isinstance(choice, Tool) else choice,
        "reasoning": thought.budget or thought.effort or thought.mode,
        "output_schema": plan.output_schema,
        "images": plan.has_images,
    }
    return Outline(
        tools=[(tool.name, tool.description, tool.parameters) for tool in plan.tools],
        system=zip(system_paths(request), [block.text for block in plan.system], strict=True),
        settings={name: settings[name] for name in settings if name in plan.vendor.cache.depends_on}
        | {f"extra_body.{name}": extras[name] for name in extras if name in dialect.cached_fields},
        messages=[(e.index, e.role, m) for e, m in zip(plan.entries, draft.messages, strict=True)],
    )


def system_paths(request: Request) -> list[str]:
    return [f"system[{i}]" for i, block in enumerate(request.system_blocks) if block.text.strip()]
