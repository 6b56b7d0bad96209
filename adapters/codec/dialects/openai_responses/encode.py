from collections.abc import Collection, Iterable

from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.openai_responses.client_calls import ITEM, exchange_of
from warmwire.adapters.codec.dialects.shared import openai
from warmwire.adapters.codec.dialects.shared.fields import (
    ERROR_PREFIX,
    Json,
    arguments_text,
    data_url,
    given,
    only,
    written_once,
)
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Document, Image, Part, Text, ToolCall
from warmwire.domain.history.tools import Tool

_WEB_SEARCH: Json = {"type": "web_search"}
_COUNTED = ("model", "input", "instructions", "tools", "tool_choice", "reasoning", "text")


def encode(plan: Plan) -> Draft:
    # The system prompt is a leading message, as `instructions` cannot be cached on newer models.
    texts = [block.text for block in plan.system] if plan.takes_markers else [plan.system_text]
    role = plan.vendor.quirks.system_role
    system = [_input(Text(text)) for text in texts if text and role != "instructions"]
    items = [_message(role, system)] if system else []
    messages, slots = [], []
    history_start = len(items)
    item_ids, appended = map(set[str], plan.carried or ((), ()))
    for entry in plan.entries:
        if entry.role == "assistant":
            added, slot = _without_repeats(map(_output, entry.parts), item_ids), None
            if plan.tooling.changes or plan.tooling.prefix_changers:
                _set_namespaces(added, appended)
        elif entry.change:
            tools = [_tool(tool) for tool in entry.change.add]
            added, slot = [{"type": "additional_tools", "role": "developer", "tools": tools}], None
            appended.update(tool.name for tool in entry.change.add)
        else:
            content = [_input(part) for part in entry.parts]
            item = _result(entry, content, plan) if entry.call else _message(entry.role, content)
            added, slot = [item], content[-1]
            exchange = exchange_of(entry, item.get("output"))
            if exchange and _restore(items, exchange[0], item_ids):
                added = [exchange[1]]
                slot = slot if exchange[1].get("output") is content else None
        items += added
        messages.append(added)
        slots.append(slot)

    if plan.vendor.quirks.plain_text and not plan.takes_markers:
        _flatten(items)
    effort = openai.effort(plan)
    summary = "auto" if effort != "none" and plan.vendor.quirks.reasoning_summary else None
    search = plan.tooling.web_search
    tools = ([_WEB_SEARCH] if search else []) + [_tool(tool) for tool in plan.tools]
    body = given(
        model=plan.model,
        store=False,
        include=["reasoning.encrypted_content"] if plan.vendor.quirks.asks_for_reasoning else None,
        stream=plan.stream or None,
        max_output_tokens=plan.limit,
        temperature=plan.temperature,
        top_p=plan.top_p,
        service_tier=plan.tier,
        reasoning=given(effort=effort, summary=summary) if effort else None,
        **openai.cache_fields(plan),
        text=plan.output_schema
        and {"format": {"type": "json_schema", **openai.output_format(plan)}},
        max_tool_calls=search and search.max_uses,
        tool_choice=_tool_choice(plan) if tools or appended else None,
        parallel_tool_calls=plan.parallel_tool_calls if tools or appended else None,
        tools=tools or None,
        instructions=plan.system_text if role == "instructions" else None,
        input=items,
    )
    if (plan.previous_reply or "").startswith("resp") and "prompt_cache_options" in body:
        body["prompt_cache_options"]["comparison_response_id"] = plan.previous_reply
    return Draft(
        path="/responses",
        body=body,
        messages=messages,
        system_slots=system,
        message_slots=slots,
        history_start=history_start,
        carried=(item_ids, appended),
    )


def _flatten(items: Iterable[Json]) -> None:
    """Write each message that is all text as one string."""
    for item in items:
        parts = item["content"] if item.get("type") == "message" else None
        if isinstance(parts, list) and all("text" in part for part in parts):
            item["content"] = "\n\n".join(part["text"] for part in parts)


def _without_repeats(items: Iterable[Json], seen: set[str]) -> list[Json]:
    """An item's id may appear once. Text and calls can go without one; other items cannot."""
    kept = []
    for item in items:
        item_id = item.get("id")
        if item_id in seen:
            if item["type"] not in ("message", "function_call"):
                continue
            del item["id"]
        elif item_id:
            seen.add(item_id)
        kept.append(item)
    return kept


def _restore(items: list[Json], original: Json, seen: set[str]) -> bool:
    """Turn a call's function form back into the `original` item, unless its id is taken."""
    call_id = original.get("call_id") or original["id"]
    if (item_id := original.get("id") or call_id) in seen:
        return False
    seen.add(item_id)
    written = next(item for item in reversed(items) if item.get("call_id") == call_id)
    written.clear()
    written.update(original)
    return True


def _set_namespaces(items: Iterable[Json], appended: Collection[str]) -> None:
    """A call has a namespace if, and only if, its tool was declared in the history."""
    for item in items:
        if item.get("type") == "function_call":
            if item["name"] in appended:
                item.setdefault("namespace", item["name"])
            elif item.get("namespace") == item["name"]:
                del item["namespace"]


def _tool(tool: Tool) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": tool.strict,
    }


def _tool_choice(plan: Plan) -> Json | str | None:
    choice, allowed = plan.tool_choice, plan.tooling.allowed
    if isinstance(choice, Tool):
        return {"type": "function", "name": choice.name}
    if choice == "none" or allowed is None or plan.vendor.quirks.tool_changes != "appended":
        return None if choice == "auto" else choice
    tools = [_WEB_SEARCH] if plan.tooling.web_search else []
    tools += [{"type": "function", "name": name} for name in allowed]
    return {"type": "allowed_tools", "mode": choice, "tools": tools} if tools else "none"


def _message(role: str, content: list[Json]) -> Json:
    return {"type": "message", "role": role, "content": content}


def _result(entry: Entry, content: list[Json], plan: Plan) -> Json:
    assert entry.call
    if entry.is_error:
        if "text" in content[0]:
            content[0]["text"] = ERROR_PREFIX + content[0]["text"]
        else:
            content.insert(0, _input(Text(ERROR_PREFIX)))
    plain = not plan.takes_markers and len(content) == 1 and content[0].get("text")
    return {
        "type": "function_call_output",
        "call_id": entry.call.id,
        "output": written_once(plain) if plain else content,
    }


def _input(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
    assert isinstance(part, Document)
    return {"type": "input_file", **openai.file_fields(part)}


def _output(part: Part) -> Json:
    assert not isinstance(part, Image | Document)
    if isinstance(part, Text):
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
        item = _message("assistant", content)
    elif isinstance(part, ToolCall):
        item = {
            "type": "function_call",
            "call_id": part.id,
            "name": part.name,
            "arguments": arguments_text(part.args),
        }
    else:
        item = {}
    return item | part.state if part.state and ITEM not in part.state else item


def count_request(body: Json, vendor: Vendor, model: str) -> tuple[str, Json]:
    return "/responses/input_tokens", only(body, _COUNTED)
