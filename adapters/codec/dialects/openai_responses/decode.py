"""Reads replies in OpenAI's Responses format."""

import msgspec

from warmwire.adapters.codec.dialects.openai_responses.client_calls import ITEM, offer_waiting_items
from warmwire.adapters.codec.dialects.openai_responses.items import Items, kind_of
from warmwire.adapters.codec.dialects.reply import Block, Kind, Label, Piece, Reply
from warmwire.adapters.codec.dialects.shared.counts import find_counts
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
# The events that repeat a text whole, and the field that it is in.
_WHOLE_TEXTS: dict[str | None, tuple[Kind, str]] = {
    "response.output_text.done": ("text", "text"),
    "response.function_call_arguments.done": ("call", "arguments"),
}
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
        self._items = Items(reply)
        self._refused = False

    def body(self, body: Json) -> None:
        if body.get("status") == "failed":
            self._fail(body)
        for item in body["output"]:
            self._close(self._reply.open(kind_of(item)), item)
        self._finish(body)

    def plain_delta(self, text: bytes) -> Piece | None:
        """What an event adds to an open block, if that is all it does."""
        try:
            event = _parse_plain_delta(text)
        except NOT_OF_THE_TYPE:
            return None
        kind = _DELTAS.get(event.type)
        block = self._items.open.get((kind, event.output_index)) if kind else None
        return (block, event.delta) if block else None

    def event(self, event: Json) -> None:
        kind, index = event.get("type"), event.get("output_index")
        if part := _DELTAS.get(kind):
            if block := self._items.extended(part, index, event.get("item_id")):
                self._reply.add(block, event["delta"])
        elif kind in _WHOLE_TEXTS:
            part, field = _WHOLE_TEXTS[kind]
            block = self._items.extended(part, index, event.get("item_id"))
            # A message may have several parts, and this is only one of them.
            if block and (part == "call" or not block.pieces):
                self._settle(block, event.get(field))
        elif kind == "response.output_item.added":
            self._announce(event["item"], index)
        elif kind == "response.output_item.done":
            if block := self._items.finished(event["item"], index):
                self._close(block, event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.cancelled"):
            response = {"status": kind.removeprefix("response."), **event["response"]}
            self._read_the_rest(response.get("output") or [])
            self._finish(response, event)
        elif kind == "response.failed":
            self._fail(event["response"])
        else:
            raise_if_fault(event)

    def _announce(self, item: Json, index: object) -> None:
        block = self._items.announced(item, index)
        if block.label:
            self._reply.identify(block, item.get("call_id") or "", item.get("name") or "")
            block.label, block.args = (
                Label(index, block.id, block.name),
                item.get("arguments") or None,
            )

    def _read_the_rest(self, output: list[Json]) -> None:
        """Take the items that only the closing event gives whole."""
        reply, done = self._reply, self._items.done
        if len(output) > len(done):
            for block, item in zip(self._items.listed(output), output, strict=True):
                if block not in done:
                    self._close(block, item)
        # Deltas under a wrong index were a call's after all, if a finished call holds them.
        if strays := {block for block in reply.blocks if block.label and not block.name}:
            told = "".join(block.text for block in done if block.kind == "call")
            reply.blocks = [b for b in reply.blocks if b not in strays or b.text not in told]

    def _close(self, block: Block, item: Json) -> None:
        self._items.done[block], block.label = item, None
        if block.kind == "opaque":
            block.state = item
            if _is_search(item):
                self._reply.searches += 1
            return
        read = self._close_call if block.kind == "call" else self._read
        self._settle(block, read(block, item))

    def _settle(self, block: Block, whole: object) -> None:
        """Keep a block's whole text in place of its deltas, and show what they left out."""
        if block.pieces and (not whole or (block.kind == "call" and whole == "{}")):
            return
        if not isinstance(whole, str):
            block.pieces, block.args = [], whole or block.args
        elif whole.startswith(shown := block.text):
            block.half_character = ""
            self._reply.add(block, whole[len(shown) :])
        else:
            block.pieces, block.half_character = [mend_surrogates(whole)], ""

    def _close_call(self, block: Block, item: Json) -> object:
        """Take a finished call's details, and give its arguments."""
        self._reply.identify(block, item.get("call_id") or "", item.get("name") or "")
        block.state = _kept(item, "fc", "namespace", "caller")
        self._reply.cut_calls_parse = item.get("status") == "incomplete"
        return item.get("arguments")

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

    def _finish(self, response: Json, event: Json | None = None) -> None:
        reply = self._reply
        reply.envelope, reply.finished = response, True
        read_usage(reply, find_counts(response) or find_counts(event or {}))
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
