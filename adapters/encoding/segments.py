"""Cuts a request into the pieces that a cache verdict can point at."""

from typing import Any

from xxhash import xxh3_64_intdigest

from warmwire.adapters.dialects.dialect import Draft, Plan
from warmwire.adapters.dialects.spelling import to_json
from warmwire.domain.cache.fingerprint import Section, Segment
from warmwire.domain.request import Request, Tool

# Of what a caller can put in `extra_body`, the fields that some vendor's cache depends on.
_CACHED_EXTRAS = frozenset(
    {
        *("tools", "system", "instructions", "tool_choice", "thinking", "reasoning"),
        *("reasoning_effort", "output_config", "response_format", "text", "verbosity"),
        *("speed", "service_tier", "prompt_cache_key", "provider"),
    }
)
# The same content from another speaker is another message.
_SEEDS = {"user": 0, "assistant": 1, "result": 2}


def system_paths(request: Request) -> list[str]:
    return [f"system[{i}]" for i, block in enumerate(request.system_blocks) if block.text.strip()]


def segments_of(request: Request, plan: Plan, draft: Draft) -> list[Segment]:
    segments = []

    def add(section: Section, path: str, value: Any) -> None:
        data = value.encode() if isinstance(value, str) else to_json(value)
        segments.append(Segment(path, data, xxh3_64_intdigest(data), section))

    for tool in plan.tools:
        add("tools", f"tools[{tool.name}].description", tool.description)
        add("tools", f"tools[{tool.name}].parameters", tool.parameters)
    for path, block in zip(system_paths(request), plan.system, strict=True):
        add("system", path, block.text)
    for name, value in _settings(request, plan).items():
        add("settings", f"settings.{name}", value)
    for entry, message in zip(plan.entries, draft.messages, strict=True):
        data = to_json(message)
        digest = xxh3_64_intdigest(data, _SEEDS[entry.role])
        segments.append(
            Segment(f"messages[{entry.index}]", data, digest, "messages", entry.role == "assistant")
        )
    return segments


def _settings(request: Request, plan: Plan) -> dict[str, Any]:
    choice, thought = plan.tool_choice, plan.thought
    settings = {
        "tool_choice": [choice.name] if isinstance(choice, Tool) else choice,
        "reasoning": thought.budget or thought.effort or thought.mode,
        "output_schema": plan.output_schema,
        "images": plan.has_images,
    }
    extras = request.extra_body or {}
    return {
        **{name: settings[name] for name in settings if name in plan.vendor.cache.depends_on},
        **{f"extra_body.{name}": extras[name] for name in extras if name in _CACHED_EXTRAS},
    }
