from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.shared import openai
from warmwire.adapters.codec.dialects.shared.fields import (
    ERROR_PREFIX,
    Json,
    arguments_text,
    data_url,
    given,
    joined_text,
    written_once,
)
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Document, Image, Part, Text, Thinking, ToolCall
from warmwire.domain.history.tools import Tool


def encode(plan: Plan) -> Draft:
    quirks = plan.vendor.quirks
    tools = [_tool(tool) for tool in plan.tools]
    system = [part_of(Text(block.text)) for block in plan.system]
    instructions = system if plan.takes_markers else plan.system_text
    role = "developer" if quirks.system_role == "developer" else "system"
    head = [{"role": role, "content": instructions}]
    messages = [_message(entry, plan) for entry in plan.entries]
    body = given(
        model=plan.model,
        store=False if quirks.declines_storage else None,
        stream=plan.stream or None,
        stream_options={"include_usage": True} if plan.stream and quirks.asks_for_usage else None,
        **{quirks.max_tokens_field: plan.limit},
        temperature=plan.temperature,
        top_p=plan.top_p,
        stop=plan.stop,
        **{quirks.seed_field: plan.seed},
        service_tier=plan.tier,
        **_reasoning(plan),
        **openai.cache_fields(plan),
        response_format=plan.output_schema
        and {"type": "json_schema", "json_schema": openai.output_format(plan)},
        tool_choice=_tool_choice(plan.tool_choice) if tools else None,
        parallel_tool_calls=plan.parallel_tool_calls if tools else None,
        tools=tools or None,
        messages=head + messages if system else messages,
    )
    return Draft(
        path="/chat/completions",
        body=body,
        messages=messages,
        history_start=len(head) if system else 0,
        tool_slots=tools,
        system_slots=system,
        message_slots=[m["content"][-1] if type(m["content"]) is list else None for m in messages],
    )


def _reasoning(plan: Plan) -> Json:
    thought, style = plan.thought, plan.vendor.quirks.reasoning_style
    on = thought.mode == "on"
    if style == "flag":
        switch = None if thought.mode == "default" else on
        return {
            "enable_thinking": switch,
            "thinking_budget": thought.budget,
            "preserve_thinking": True,
        }
    if thought.mode == "default":
        return {}
    if style == "toggle":
        switched = {"type": "enabled" if on else "disabled"}
        return {"thinking": switched, "reasoning_effort": thought.effort}
    if style == "object":
        depth = (
            {"max_tokens": thought.budget} if thought.budget else {"effort": openai.effort(plan)}
        )
        return {"reasoning": given(**depth) or None}
    # The format's own highest effort is "xhigh". Only a host that lacks it takes "max".
    lowered = thought.effort == "max" and "xhigh" in thought.offered
    return {"reasoning_effort": "xhigh" if lowered else openai.effort(plan)}


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function | given(strict=tool.strict or None)}


def _tool_choice(choice: str | Tool) -> Json | str | None:
    if isinstance(choice, Tool):
        return {"type": "function", "function": {"name": choice.name}}
    return None if choice == "auto" else choice


def _message(entry: Entry, plan: Plan) -> Json:
    if entry.role == "assistant":
        return _assistant(entry, plan)
    # Content is always a list where a marker may come, so that marking it changes nothing else.
    if entry.call:
        prefix = ERROR_PREFIX if entry.is_error else ""
        text = written_once(prefix + joined_text(entry.parts))
        content = [{"type": "text", "text": text}] if plan.takes_markers else text
        return {"role": "tool", "tool_call_id": entry.call.id, "content": content}
    if plan.takes_markers or not all(isinstance(part, Text) for part in entry.parts):
        return {"role": entry.role, "content": [part_of(part) for part in entry.parts]}
    return {"role": entry.role, "content": joined_text(entry.parts)}


def _assistant(entry: Entry, plan: Plan) -> Json:
    quirks = plan.vendor.quirks
    message: Json = {"role": "assistant", "content": joined_text(entry.parts) or quirks.no_text}
    if quirks.needs_reasoning_content:
        message["reasoning_content"] = quirks.no_reasoning
    for part in entry.parts:
        if isinstance(part, ToolCall):
            message.setdefault("tool_calls", []).append(call_of(part, part.state or {}))
        elif isinstance(part, Thinking) and part.state:
            message |= _thinking(part.text, part.state)
    return message


def call_of(call: ToolCall, state: Json) -> Json:
    if state.get("type") == "custom":
        custom = {"name": call.name, "input": call.args.get("input", "")}
        return {"id": call.id, **state, "custom": custom}
    function = {"name": call.name, "arguments": arguments_text(call.args)}
    return {"id": call.id, "type": "function", "function": function, **state}


def _thinking(text: str, state: Json) -> Json:
    """Thinking goes back in the field that it came in."""
    if details := state.get("reasoning_details"):
        return {"reasoning_details": details}
    field = str(state.get("field"))
    return {field if field.startswith(("reasoning", "thinking")) else "reasoning_content": text}


def part_of(part: Part) -> Json:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, Image):
        return {"type": "image_url", "image_url": {"url": data_url(part)}}
    assert isinstance(part, Document)
    return {"type": "file", "file": openai.file_fields(part)}
