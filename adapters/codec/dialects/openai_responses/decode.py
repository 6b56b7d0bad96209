"""Reads replies in OpenAI's Responses format."""

import msgspec

from warmwire.adapters.codec.dialects.openai_responses.client_calls import ITEM, offer_waiting_items
from warmwire.adapters.codec.dialects.reply import Block, Kind, Piece, Reply
from warmwire.adapters.codec.dialects.shared.fields import Json
from warmwire.adapters.codec.dialects.shared.openai import read_annotations, read_usage
from warmwire.adapters.codec.errors import VendorFault, raise_if_fault
from warmwire.adapters.codec.limits import NOT_OF_THE_TYPE
from warmwire.domain.text import mend_surrogates
from warmwire.domain.usage import count

_DELTAS: dict[str | None, Kind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
    "response.function_call_arguments.delta": "call",
}
_ITEMS: dict[str, Kind] = {"message": "text", "reasoning": "thinking", "function_call": "call"}
_LONGEST_ITEM_ID = 64
# What a `web_search_call` can do without searching, and so without a fee.
_FREE_ACTIONS = ("open_page", "find", "find_in_page")


class _ItemDelta(msgspec.Struct, gc=False):
    type: str
    delta: str
    output_index: int | None = None
    # An event that fills one of these may be a failure, and is read in full.
    error: None = None
    base_resp: None = None
    code: None = None


_parse_plain_delta = msgspec.json.Decoder(_ItemDelta).decode


class ResponsesDecoder:
    """Deltas are shown as they come; an item's `done` copy is the one that is kept."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        # Hosts name an item by its index, its id or its call id, and not all send each.
        self._named: dict[tuple[Kind, object], Block] = {}
        self._open: dict[Kind, Block] = {}
        self._closed: set[Block] = set()
        self._refused = False

    def body(self, body: Json) -> None:
        if body.get("status") == "failed":
            self._fail(body)
        for index, item in enumerate(body["output"]):
            self._close(self._new(item, index), item)
        self._finish(body)

    def plain_delta(self, text: bytes) -> Piece | None:
        """What an event adds to an open block, if that is all it does."""
        try:
            event = _parse_plain_delta(text)
        except NOT_OF_THE_TYPE:
            return None
        kind = _DELTAS.get(event.type)
        block = self._named.get((kind, event.output_index)) if kind else None
        return (block, event.delta) if block else None

    def event(self, event: Json) -> None:
        kind, index = event.get("type"), event.get("output_index")
        if part := _DELTAS.get(kind):
            self._reply.add(self._find(part, index, event.get("item_id")), event["delta"])
        elif kind == "response.output_item.added":
            self._new(event["item"], index)
        elif kind == "response.output_item.done":
            self._take(event["item"], index)
        elif kind in ("response.completed", "response.incomplete", "response.cancelled"):
            response = {"status": kind.removeprefix("response."), **event["response"]}
            if len(response.get("output") or ()) > len(self._closed):
                for index, item in enumerate(response["output"]):
                    self._take(item, index)
            self._finish(response)
        elif kind == "response.failed":
            self._fail(event["response"])
        else:
            raise_if_fault(event)

    def _new(self, item: Json, index: int | None) -> Block:
        kind = _ITEMS.get(item["type"], "opaque")
        block = self._open[kind] = self._reply.open(kind)
        if kind == "call":
            block.id, block.name = item.get("call_id") or "", item.get("name") or ""
        self._name(block, index, item.get("id"), item.get("call_id"))
        return block

    def _name(self, block: Block, *names: object) -> None:
        self._named.update({(block.kind, name): block for name in names if name is not None})

    def _find(self, kind: Kind, *names: object) -> Block:
        for name in names:
            if block := self._named.get((kind, name)):
                return block
        block = self._open.get(kind)
        if block is None or block in self._closed:
            block = self._open[kind] = self._reply.open(kind)
        self._name(block, *names)
        return block

    def _take(self, item: Json, index: int | None) -> None:
        kind = _ITEMS.get(item["type"], "opaque")
        block = self._find(kind, index, item.get("id"), item.get("call_id"))
        if block not in self._closed:
            self._close(block, item)

    def _close(self, block: Block, item: Json) -> None:
        self._closed.add(block)
        if block.kind == "opaque":
            block.state = item
            if _is_search(item):
                self._reply.searches += 1
            return
        text = self._close_call(block, item) if block.kind == "call" else self._read(block, item)
        if not block.pieces:
            self._reply.add(block, text)
        elif text:
            block.pieces, block.half_character = [mend_surrogates(text)], ""

    def _close_call(self, block: Block, item: Json) -> str:
        """Take a finished call's details, and give its arguments."""
        block.id, block.name = item.get("call_id") or block.id, item.get("name") or block.name
        block.state = _kept(item, "fc", "namespace", "caller")
        self._reply.cut_calls_parse = item.get("status") == "incomplete"
        if isinstance(arguments := item.get("arguments"), str):
            return arguments
        block.args = arguments
        return ""

    def _read(self, block: Block, item: Json) -> str:
        """Take the details of a finished message or reasoning item, and give its text."""
        parts = [*(item.get("summary") or ()), *(item.get("content") or ())]
        self._refused |= any(part.get("type") == "refusal" for part in parts)
        if block.kind == "text":
            block.state = _kept(item, "msg", "phase", "status")
            for part in parts:
                read_annotations(self._reply, part.get("annotations") or [], part.get("text") or "")
        elif item.get("encrypted_content") or item.get("content"):
            # With neither, the vendor would look its id up in a store that we do not use.
            block.state = {key: value for key, value in item.items() if key != "status"}
        return "".join(part.get("text") or part.get("refusal") or "" for part in parts)

    def _finish(self, response: Json) -> None:
        reply = self._reply
        reply.envelope, reply.finished = response, True
        read_usage(reply, response.get("usage") or {}, "input_tokens", "output_tokens")
        searched = (response.get("tool_usage") or {}).get("web_search") or {}
        if (billed := count(searched.get("num_requests"))) is not None:
            reply.searches = billed
        for block in offer_waiting_items(reply.blocks):
            if block is reply.blocks[-1] and block.state:
                reply.cut_calls_parse = block.state[ITEM].get("status") != "completed"
        reason = (response.get("incomplete_details") or {}).get("reason")
        status = response.get("status")
        reply.stop(status if status == "completed" else reason or status)
        if self._refused:
            reply.stop_reason = "refusal"

    def _fail(self, response: Json) -> None:
        self._finish(response)
        raise VendorFault(response.get("error") or "the response failed")


def _is_search(item: Json) -> bool:
    if item["type"] != "web_search_call":
        return False
    return (item.get("action") or {}).get("type") not in _FREE_ACTIONS


def _kept(item: Json, id_prefix: str, *names: str) -> Json:
    """The fields of an item that go back with it. An id goes back only if it would be accepted."""
    item_id = item.get("id") or ""
    if item_id.startswith(id_prefix) and len(item_id) <= _LONGEST_ITEM_ID:
        names = ("id", *names)
    return {name: item[name] for name in names if item.get(name)}
