"""The SDK's items, tools and settings as a request."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any

from agents import (
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    ItemHelpers,
    ModelSettings,
    Tool,
    UserError,
    WebSearchTool,
)

import warmwire as ww
from warmwire.domain.history.messages import parts_of
from warmwire.integrations._replies import STORED, choice_of, converted, request_of, restored

Item = dict[str, Any]

_SAME_NAME = ("temperature", "top_p", "max_tokens", "parallel_tool_calls", "extra_body")
_TRANSLATED = ("tool_choice", "reasoning", "extra_headers", "extra_args", "prompt_cache_retention")
# The runner acts on these itself, or warmwire always does as they ask.
_NEED_NOTHING = ("retry", "timeout", "include_usage", "preserve_raw_usage")
_AS_IT_IS = {"store": False, "truncation": "disabled"}


def request_for(
    agent: str | None,
    instructions: str | None,
    given: str | list[Any],
    settings: ModelSettings,
    tools: Sequence[Tool | Handoff[Any, Any]],
    output: AgentOutputSchemaBase | None,
) -> ww.Request:
    listed = ItemHelpers.input_to_new_input_list(given)
    items: list[Item] = [dict(item) for item in listed]
    offered = [_tool(tool) for tool in tools]
    options: dict[str, Any] = {"session_id": _session(agent, items), "tools": offered}
    if output and not output.is_plain_text():
        options["output_schema"] = output.json_schema()
    try:
        history = [*([ww.System(instructions)] if instructions else []), *_history(items)]
        return request_of(history, options | _options(settings, offered))
    except (TypeError, ValueError) as error:
        raise UserError(str(error)) from error


def _session(agent: str | None, items: Sequence[Item]) -> str:
    """A history carries its sessions in its replies. Each agent has its own, as its prompt is."""
    for item in reversed(items):
        carried = item.get("provider_data") or {}
        if STORED in carried and carried.get("agent") == agent and carried.get("session_id"):
            return str(carried["session_id"])
    return f"run-{uuid.uuid4().hex}"


def _history(items: Sequence[Item]) -> Iterator[ww.Message]:
    for start, group in _turns(items):
        messages = converted(start, [_plain(item) for item in group])
        if stored := _stored_in(group[0]):
            parts = [part for message in messages for part in parts_of(message)]
            text = "".join(part.text for part in parts if isinstance(part, ww.Text))
            yield restored(stored, text, [p for p in parts if isinstance(p, ww.ToolCall)])
        else:
            yield from messages


def _turns(items: Sequence[Item]) -> list[tuple[int, list[Item]]]:
    """The items of each reply together, and every other item alone, with where they start."""
    turns: list[tuple[int, list[Item]]] = []
    for index, item in enumerate(items):
        if index and _is_reply(item) and _is_reply(items[index - 1]) and not _stored_in(item):
            turns[-1][1].append(item)
        else:
            turns.append((index, [item]))
    return turns


def _is_reply(item: Item) -> bool:
    return item.get("role") == "assistant" or item.get("type") in ("reasoning", "function_call")


def _stored_in(item: Item) -> Any:
    return (item.get("provider_data") or {}).get(STORED)


def _plain(item: Item) -> Item:
    plain = {name: value for name, value in item.items() if name != "provider_data"}
    if item.get("type") != "function_call":
        return plain
    with suppress(ValueError, TypeError):
        if isinstance(json.loads(item["arguments"]), dict):
            return plain
    # The SDK has answered this call with an error, and vendors take only an object here.
    return plain | {"arguments": "{}"}


def _tool(tool: Tool | Handoff[Any, Any]) -> ww.Tool | ww.WebSearch:
    if isinstance(tool, Handoff):
        schema = tool.input_json_schema
        return ww.Tool(
            tool.tool_name, tool.tool_description, schema, strict=tool.strict_json_schema
        )
    if isinstance(tool, FunctionTool):
        if tool.defer_loading or tool.qualified_name != tool.name:
            raise UserError(f"WarmwireModel cannot defer the tool {tool.name!r}, or namespace it")
        schema = tool.params_json_schema
        return ww.Tool(tool.name, tool.description or "", schema, strict=tool.strict_json_schema)
    if tool == WebSearchTool():
        return ww.WebSearch()
    raise UserError(
        f"WarmwireModel cannot offer this {type(tool).__name__}. It takes function tools, "
        "handoffs, and a WebSearchTool() with no options."
    )


def _options(settings: ModelSettings, tools: Sequence[ww.Tool | ww.WebSearch]) -> dict[str, Any]:
    for name in (field.name for field in fields(settings)):
        known = name in (*_SAME_NAME, *_TRANSLATED, *_NEED_NOTHING)
        if not known and getattr(settings, name) not in (None, _AS_IT_IS.get(name)):
            raise UserError(
                f"WarmwireModel has no setting {name!r}; put a vendor's own field in extra_body"
            )
    options = {name: getattr(settings, name) for name in _SAME_NAME}
    options["tool_choice"] = choice_of(str(settings.tool_choice or "auto"), tools)
    if effort := settings.reasoning and settings.reasoning.effort:
        options["reasoning"] = "off" if effort == "none" else effort
    if retention := settings.prompt_cache_retention:
        options["cache"] = "short" if retention == "in_memory" else "long"
    if headers := settings.extra_headers:
        options["extra_headers"] = {k: v for k, v in headers.items() if isinstance(v, str)}
    return options | (settings.extra_args or {})
