"""A reply as the SDK takes it: the items and stream events of OpenAI's Responses format."""

import json
import time
from collections.abc import Iterator
from itertools import count
from typing import Any

from agents.items import TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types import responses
from openai.types.responses.response_usage import InputTokensDetails, OutputTokensDetails

import warmwire as ww
from warmwire.integrations._replies import STORED, FrameworkReply

Item = dict[str, Any]


def response_of(
    reply: FrameworkReply, request: ww.Request, agent: str | None
) -> responses.Response:
    result, items = reply.result, []
    if result.thinking:
        items.append(_reasoning([{"type": "summary_text", "text": result.thinking}]))
    calls = [_call(c.id, c.name, json.dumps(c.args, ensure_ascii=False)) for c in result.tool_calls]
    calls += [_call(c.id, c.name, c.marked) for c in reply.unusable]
    if result.stop_reason == "refusal":
        items.append(_message([{"type": "refusal", "refusal": reply.text or "The model refused."}]))
    elif reply.text or not calls:
        items.append(_message([_text(reply.text)]))
    items += calls
    # With `provider_data`, the SDK's own models know an item for another vendor's.
    for item in items:
        item["provider_data"] = {"model": result.model}
    facts = reply.facts(request.session_id)
    items[0]["provider_data"] |= {**facts, "agent": agent, STORED: reply.stored}
    response = _response(result.model, "completed", items)
    response.usage = _usage(result.usage)
    response._request_id = result.request_id
    return response


class StreamEvents:
    """Writes the events of one streamed reply. Each item opens at its first delta."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._numbers = count()
        # The index of each item that is open: by its call's id, or else by its type.
        self._open: dict[str, int] = {}

    def of(self, chunk: ww.Chunk) -> Iterator[TResponseStreamEvent]:
        kind: Any
        if isinstance(chunk, ww.TextDelta):
            item, kind, name = _message([]), responses.ResponseTextDeltaEvent, "output_text"
            more: Item = {"content_index": 0, "logprobs": []}
        elif isinstance(chunk, ww.ThinkingDelta):
            item, kind = _reasoning([]), responses.ResponseReasoningSummaryTextDeltaEvent
            name, more = "reasoning_summary_text", {"summary_index": 0}
        elif isinstance(chunk, ww.ToolCallDelta):
            item = _call(chunk.id, chunk.name, "")
            kind = responses.ResponseFunctionCallArgumentsDeltaEvent
            name, more = "function_call_arguments", {}
        else:
            return
        yield from self._opened(item)
        where = {"item_id": FAKE_RESPONSES_ID, "output_index": self._open[_key(item)]}
        yield self._event(kind, f"{name}.delta", delta=chunk.text, **where, **more)

    def end(self, response: responses.Response) -> Iterator[TResponseStreamEvent]:
        for whole in response.output:
            item = whole.model_dump(exclude_unset=True)
            yield from self._opened(item)
            done, index = responses.ResponseOutputItemDoneEvent, self._open[_key(item)]
            yield self._event(done, "output_item.done", item=whole, output_index=index)
        yield self._event(responses.ResponseCompletedEvent, "completed", response=response)

    def _opened(self, item: Item) -> Iterator[TResponseStreamEvent]:
        # Not before there is output, as the SDK retries no stream that has begun.
        if not self._open:
            response = _response(self._model, "in_progress", [])
            yield self._event(responses.ResponseCreatedEvent, "created", response=response)
        if _key(item) not in self._open:
            index = self._open[_key(item)] = len(self._open)
            added = responses.ResponseOutputItemAddedEvent
            yield self._event(added, "output_item.added", item=item, output_index=index)

    def _event(self, kind: Any, name: str, **fields: Any) -> TResponseStreamEvent:
        event: TResponseStreamEvent = kind(
            type=f"response.{name}", sequence_number=next(self._numbers), **fields
        )
        return event


def _key(item: Item) -> str:
    return str(item.get("call_id") or item["type"])


def _response(model: str, status: str, items: list[Item]) -> responses.Response:
    return responses.Response.model_validate(
        {
            "id": FAKE_RESPONSES_ID,
            "object": "response",
            "created_at": time.time(),
            "model": model,
            "status": status,
            "output": items,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
    )


def _reasoning(summary: list[Item]) -> Item:
    return {"type": "reasoning", "id": FAKE_RESPONSES_ID, "summary": summary}


def _message(content: list[Item]) -> Item:
    status = "completed" if content else "in_progress"
    fields = {"role": "assistant", "status": status, "content": content}
    return {"type": "message", "id": FAKE_RESPONSES_ID, **fields}


def _text(text: str) -> Item:
    return {"type": "output_text", "text": text, "annotations": []}


def _call(call_id: str, name: str, arguments: str) -> Item:
    fields = {"call_id": call_id, "name": name, "arguments": arguments}
    return {"type": "function_call", "id": FAKE_RESPONSES_ID, **fields}


def _usage(usage: ww.Usage) -> responses.ResponseUsage:
    """The SDK has no way to say that a count is unknown."""
    inputs, outputs = usage.input_tokens or 0, usage.output_tokens or 0
    return responses.ResponseUsage(
        input_tokens=inputs,
        output_tokens=outputs,
        total_tokens=inputs + outputs,
        input_tokens_details=InputTokensDetails(
            cached_tokens=usage.cache_read_input_tokens or 0,
            cache_write_tokens=usage.cache_write_input_tokens or 0,
        ),
        output_tokens_details=OutputTokensDetails(reasoning_tokens=usage.reasoning_tokens or 0),
    )
