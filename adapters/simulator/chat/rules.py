"""The rules that every host of Chat Completions enforces."""

from collections.abc import Sequence

from warmwire.adapters.simulator import checks, openai
from warmwire.adapters.simulator.chat.body import ChatBody, ChatMessage
from warmwire.adapters.simulator.chat.hosts import check_for_host
from warmwire.adapters.simulator.models import Model
from warmwire.adapters.simulator.prompt import seal
from warmwire.adapters.simulator.shapes import need, reject


def check(body: ChatBody, model: Model) -> None:
    _check_choices(body, model)
    openai.check_settings(body, model, body.reasoning_effort)
    options = body.prompt_cache_options
    if options and (options.prewarm or options.ttl == "12h"):
        reject("prompt_cache_options: 'prewarm' and a ttl of '12h' need the Responses API.")
    if body.reasoning and body.reasoning.get("effort") and body.reasoning.get("max_tokens"):
        reject("Only one of 'reasoning.effort' and 'reasoning.max_tokens' can be specified.")
    _check_messages(body.messages, model)
    check_for_host(body, model)


def _check_choices(body: ChatBody, model: Model) -> None:
    if body.switches_thinking_off and model.must_reason:
        reject("Reasoning is mandatory for this endpoint and cannot be disabled.")
    openai.check_effort(body.reasoning_effort, model, "reasoning_effort")
    openai.check_effort((body.reasoning or {}).get("effort"), model, "reasoning.effort")
    if body.stream_options is not None:
        checks.allow(model, "stream_options", "stream_options")
    if body.response_format and body.response_format.get("type") == "json_schema":
        output = need(body.response_format, "json_schema", dict, "response_format")
        openai.check_output_format(output, model, "response_format.json_schema")


def _check_messages(messages: Sequence[ChatMessage], model: Model) -> None:
    waiting: set[str | None] = set()
    for index, message in enumerate(messages):
        where = f"messages[{index}]"
        if message.content is None and not message.tool_calls:
            reject(f"Invalid value for '{where}.content': expected a string, got null.")
        for detail in message.reasoning_details or ():
            signature = detail.get("signature")
            if signature and signature != seal(str(detail.get("text") or ""), model):
                reject(f"{where}.reasoning_details: Invalid `signature` in `thinking` block")
        if message.role != "tool":
            _require_answered(waiting)
            waiting = {call.id for call in message.tool_calls or ()}
        elif message.tool_call_id in waiting:
            waiting.remove(message.tool_call_id)
        else:
            reject(f"{where}: role 'tool' must respond to a preceding message with 'tool_calls'.")
    _require_answered(waiting)


def _require_answered(waiting: set[str | None]) -> None:
    if waiting:
        reject(
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            f"to each 'tool_call_id'. Unanswered: {', '.join(sorted(map(str, waiting)))}"
        )
