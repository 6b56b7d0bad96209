from warmwire.adapters.codec.dialects.claude import (
    BINDING_BETA,
    drops_stale_thinking,
    thinking_fields,
)
from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.fields import Json, given, written_once
from warmwire.domain.messages import Document, Image, Part, Text, Thinking, ToolCall
from warmwire.domain.repair import Entry
from warmwire.domain.request import Tool

_MARKABLE = frozenset({"text", "image", "document", "tool_use", "tool_result"})


def encode(plan: Plan) -> Draft:
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in plan.tools
    ]
    system = [{"type": "text", "text": block.text} for block in plan.system]
    messages: list[Json] = []
    contents, slots = [], []
    after_result = False
    for entry in plan.entries:
        is_result = entry.role == "result"
        blocks = [_result(entry)] if is_result else list(map(_block, entry.parts))
        if not is_result:
            messages.append({"role": entry.role, "content": blocks})
        elif after_result:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "user", "content": blocks[:]})
        after_result = is_result
        contents.append(blocks)
        slots.append(blocks[-1] if blocks[-1].get("type") in _MARKABLE else None)

    body = given(
        model=plan.model,
        max_tokens=plan.max_tokens,
        stream=plan.stream or None,
        temperature=plan.temperature,
        **thinking_fields(plan),
        tool_choice=_tool_choice(plan.tool_choice) if tools else None,
        tools=tools or None,
        system=(system if plan.takes_markers else plan.system_text) or None,
        messages=messages,
    )
    if plan.output_schema:
        output_format = {"type": "json_schema", "schema": plan.output_schema}
        body.setdefault("output_config", {})["format"] = output_format
    headers = {"anthropic-version": "2023-06-01"}
    if drops_stale_thinking(plan):
        headers["anthropic-beta"] = BINDING_BETA
    return Draft(
        path="/messages",
        headers=headers,
        body=body,
        messages=contents,
        tool_slots=tools,
        system_slots=system,
        message_slots=slots,
    )


def prewarm(plan: Plan) -> Json | None:
    refused = plan.thought.budget or plan.output_schema or plan.tool_choice not in ("auto", "none")
    return None if refused else {"max_tokens": 0}


def _tool_choice(choice: str | Tool) -> Json | None:
    if isinstance(choice, Tool):
        return {"type": "tool", "name": choice.name}
    return {"none": {"type": "none"}, "required": {"type": "any"}}.get(choice)


def _result(entry: Entry) -> Json:
    assert entry.call
    first = entry.parts[0]
    block: Json = {
        "type": "tool_result",
        "tool_use_id": entry.call.id,
        "content": written_once(first.text)
        if isinstance(first, Text) and len(entry.parts) == 1
        else [_block(part) for part in entry.parts],
    }
    if entry.is_error:
        block["is_error"] = True
    return block


def _block(part: Part) -> Json:
    if isinstance(part, Text):
        block: Json = {"type": "text", "text": part.text}
    elif isinstance(part, ToolCall):
        block = {"type": "tool_use", "id": part.id, "name": part.name, "input": part.args}
    elif isinstance(part, Image | Document):
        source = {"type": "base64", "media_type": part.media_type, "data": part.data}
        if isinstance(part, Image):
            return {"type": "image", "source": source}
        return given(type="document", source=source, title=part.name)
    elif isinstance(part, Thinking) and "data" not in (part.state or ()):
        block = {"type": "thinking", "thinking": part.text}
    else:
        return dict(part.state or ())
    return block | part.state if part.state else block
