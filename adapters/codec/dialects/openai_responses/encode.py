from collections.abc import Iterable

from warmwire.adapters.codec.dialects import openai
from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.fields import (
    Json,
    arguments_text,
    data_url,
    given,
    written_once,
)
from warmwire.domain.messages import Document, Image, Part, Text, ToolCall
from warmwire.domain.repair import Entry
from warmwire.domain.request import Tool


def encode(plan: Plan) -> Draft:
    # The system prompt is a leading message, as `instructions` cannot be cached on newer models.
    texts = [block.text for block in plan.system] if plan.takes_markers else [plan.system_text]
    system = [_input(Text(text)) for text in texts if text]
    items = [_message("system", system)] if system else []
    messages, slots = [], []
    item_ids: set[str] = set()
    for entry in plan.entries:
        if entry.role == "assistant":
            added, slot = _without_repeats(map(_output, entry.parts), item_ids), None
        else:
            content = [_input(part) for part in entry.parts]
            item = (
                _message("user", content) if entry.role == "user" else _result(entry, content, plan)
            )
            added, slot = [item], content[-1]
        items += added
        messages.append(added)
        slots.append(slot)

    effort = openai.effort(plan)
    summary = "auto" if effort != "none" and plan.vendor.quirks.reasoning_summary else None
    body = given(
        model=plan.model,
        store=False,
        stream=plan.stream or None,
        max_output_tokens=plan.max_tokens,
        temperature=plan.temperature,
        reasoning=given(effort=effort, summary=summary) if effort else None,
        **openai.cache_fields(plan),
        text=plan.output_schema
        and {"format": {"type": "json_schema", **openai.output_format(plan)}},
        tool_choice=_tool_choice(plan.tool_choice) if plan.tools else None,
        tools=[_tool(tool) for tool in plan.tools] or None,
        input=items,
    )
    return Draft(
        path="/responses", body=body, messages=messages, system_slots=system, message_slots=slots
    )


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


def _tool(tool: Tool) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": False,
    }


def _tool_choice(choice: str | Tool) -> Json | str | None:
    if isinstance(choice, Tool):
        return {"type": "function", "name": choice.name}
    return None if choice == "auto" else choice


def _message(role: str, content: list[Json]) -> Json:
    return {"type": "message", "role": role, "content": content}


def _result(entry: Entry, content: list[Json], plan: Plan) -> Json:
    assert entry.call
    if entry.is_error:
        if "text" in content[0]:
            content[0]["text"] = openai.ERROR_PREFIX + content[0]["text"]
        else:
            content.insert(0, _input(Text(openai.ERROR_PREFIX)))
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
    return item | part.state if part.state else item
