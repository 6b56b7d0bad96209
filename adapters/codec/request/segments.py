"""Cuts a request into segments: the pieces that a cache verdict can point at.

A request is first put in an `Outline`, which belongs to no dialect. So a body that another client
wrote can be cut in the same way as one of our own.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from warmwire.adapters.codec.dialects import Dialect, Draft, Plan, given, to_json
from warmwire.adapters.codec.request.plan import system_prompt
from warmwire.domain.cache.fingerprint import Section, Segment
from warmwire.domain.history.tools import Tool
from warmwire.domain.request import Request

ADDED_TOOLS = "added_tools"
# The same content from another speaker is another message.
_SEEDS = {"user": 0, "assistant": 1, "result": 2, "system": 3, "tools": 4}


class Outline(Struct, frozen=True, kw_only=True):
    """What a cache depends on in one request, in wire form and without markers."""

    tools: Iterable[tuple[str, str, Any]]  # Name, description and parameters.
    system: Iterable[tuple[str, str]]  # Path and text.
    settings: Mapping[str, Any]
    messages: Iterable[tuple[int, str, Any]]  # Index, role and wire form.
    # Like `tools`, for those that a `ToolChange` put in the cached prefix.
    added_tools: Iterable[tuple[str, str, Any]] = ()


def segments_of(outline: Outline) -> list[Segment]:
    segments = []

    def add(section: Section, path: str, value: Any) -> None:
        data = value.encode() if isinstance(value, str) else to_json(value)
        segments.append(Segment(path, data, xxh3_64_intdigest(data), section))

    for name, description, parameters in outline.tools:
        add("tools", f"tools[{name}].description", description)
        add("tools", f"tools[{name}].parameters", parameters)
    definitions: Counter[str] = Counter()
    for name, description, parameters in outline.added_tools:
        # A later definition gets paths of its own, so it reads as an arrival and not as an edit.
        definitions[name] += 1
        number = f"[{definitions[name]}]" if definitions[name] > 1 else ""
        add("tools", f"{ADDED_TOOLS}[{name}].description{number}", description)
        add("tools", f"{ADDED_TOOLS}[{name}].parameters{number}", parameters)
    for path, text in outline.system:
        add("system", path, text)
    for name, value in outline.settings.items():
        add("settings", f"settings.{name}", value)
    return segments + message_segments(outline.messages)


def message_segments(messages: Iterable[tuple[int, str, Any]]) -> list[Segment]:
    segments = []
    for index, role, message in messages:
        data = to_json(message)
        digest = xxh3_64_intdigest(data, _SEEDS[role])
        replied = role == "assistant"
        # Thinking that a vendor takes back is signed, under this name in every format.
        thinks = replied and b'"signature":' in data
        path = f"messages[{index}]"
        segments.append(Segment(path, data, digest, "messages", replied, role == "user", thinks))
    return segments


def messages_of(plan: Plan, draft: Draft) -> list[tuple[int, str, Any]]:
    return [
        # A filler is no reply, and the ledger finds where requests ended by the replies.
        (entry.index, "system" if entry.is_filler else entry.role, form)
        for entry, form in zip(plan.entries, draft.messages, strict=True)
    ]


def outline_of(request: Request, plan: Plan, draft: Draft, dialect: Dialect) -> Outline:
    choice, thought, extras = plan.tool_choice, plan.thought, request.extra_body or {}
    settings = {
        "tool_choice": [choice.name] if isinstance(choice, Tool) else choice,
        "reasoning": thought.budget or thought.effort or thought.mode,
        "output_schema": plan.output_schema,
        "images": plan.has_images,
    }
    tooling, search = plan.tooling, plan.tooling.web_search

    is_special = plan.tier != plan.vendor.quirks.tiers.get("standard")
    tier = plan.tier if is_special and plan.vendor.cache.depends_on_tier else None

    def described(tools: Iterable[Tool]) -> list[tuple[str, str, Any]]:
        return [
            (
                tooling.given_name(t.name),
                t.description,
                [t.parameters, "strict"] if t.strict else t.parameters,
            )
            for t in tools
        ]

    return Outline(
        tools=([(search.name, "", search)] if search else []) + described(tooling.opening),
        added_tools=described(tooling.prefix_changers),
        system=[(path, block.text) for path, block in system_prompt(request).items()],
        settings={name: settings[name] for name in settings if name in plan.vendor.cache.depends_on}
        | given(parallel_tool_calls=plan.parallel_tool_calls, tier=tier)
        | dict(_cached_extras(extras, dialect.cached_fields))
        | _betas(request.extra_headers or {}),
        messages=messages_of(plan, draft),
    )


def _betas(headers: Mapping[str, str]) -> dict[str, list[str]]:
    """Claude counts the set of betas as part of the prompt."""
    lists = (str(value) for name, value in headers.items() if name.lower() == "anthropic-beta")
    betas = sorted({beta.strip() for listed in lists for beta in listed.split(",")})
    return {"extra_headers.anthropic-beta": betas} if betas else {}


def _cached_extras(extras: Mapping[str, Any], fields: Collection[str]) -> Iterator[tuple[str, Any]]:
    for name, value in extras.items():
        if name in fields:
            yield f"extra_body.{name}", value
        elif isinstance(value, Mapping):
            inner = {f"{name}.{key}": item for key, item in value.items()}
            yield from ((f"extra_body.{path}", inner[path]) for path in inner if path in fields)
