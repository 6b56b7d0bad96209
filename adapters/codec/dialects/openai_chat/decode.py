"""Reads replies in the Chat Completions format, with the departures of its many hosts."""

from itertools import groupby
from typing import Any

from warmwire.adapters.codec.dialects.openai_chat.plain_delta import parse_plain_delta
from warmwire.adapters.codec.dialects.reply import Block, Piece, Reply
from warmwire.adapters.codec.dialects.shared.counts import find_counts
from warmwire.adapters.codec.dialects.shared.fields import Json, given
from warmwire.adapters.codec.dialects.shared.fragments import Fragments
from warmwire.adapters.codec.dialects.shared.openai import read_annotations, read_usage
from warmwire.adapters.codec.dialects.shared.sse import DONE
from warmwire.adapters.codec.errors import VendorFault, raise_if_fault
from warmwire.adapters.codec.limits import NOT_OF_THE_TYPE
from warmwire.domain.usage import updated_counts

# The kinds of reasoning detail that arrive in pieces, and the field that each piece is in.
_PIECEWISE = {"reasoning.text": "text", "reasoning.summary": "summary"}
_THINKING = ("reasoning_content", "reasoning", "reasoning_details")
_OUTPUT = ("content", "tool_calls", "function_call", *_THINKING)


class ChatDecoder:
    """A turn is one thinking block, then one text block, then its calls."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._thinking = reply.open("thinking")
        self._text = reply.open("text")
        self._fragments = Fragments(reply)
        # The latest call to a custom tool at each index, and each one's free text in pieces.
        self._custom: dict[object, Block] = {}
        self._inputs: dict[Block, list[str]] = {}
        # The whole message, which some hosts stream beside the deltas or in place of them.
        self._message: Json = {}
        self._details: list[Json] = []
        self._annotations: list[Json] = []
        self._usage: Json = {}
        self._refused = False

    def body(self, body: Json) -> None:
        choice = body["choices"][0]
        self._read_envelope(body)
        self._read_choice(choice)
        message = choice["message"]
        self._read_message(message)
        self._read_calls(message, whole=True)
        self._read_usage(body)
        self._finish()

    def plain_delta(self, text: bytes) -> Piece | None:
        """What an event adds to an open block, if that is all it does."""
        if not self._reply.envelope:
            return None
        try:
            delta = parse_plain_delta(text).choices[0].delta
        except NOT_OF_THE_TYPE:
            return None
        if thought := delta.reasoning_content or delta.reasoning:
            alone = not (delta.content or delta.tool_calls)
            return (self._thinking, thought) if alone and self._thinking.state else None
        if not delta.tool_calls:
            # An event that adds nothing may be there for its counts.
            return (self._text, delta.content) if delta.content else None
        (fragment,) = delta.tool_calls
        run = self._fragments.open.get(fragment.index)
        return None if delta.content or run is None else (run, fragment.function.arguments)

    def event(self, event: Json) -> None:
        choices = event.get("choices")
        if choices and not (choice := choices[0]).get("index"):
            if not self._reply.envelope or choice.get("finish_reason") or choice.get("error"):
                self._read_envelope(event)
                self._read_choice(choice)
            self._message = choice.get("message") or self._message
            if delta := choice.get("delta") or {}:
                self._read_message(delta)
                self._read_calls(delta)
            if (
                not any(map(delta.get, _OUTPUT))
                or choice.get("finish_reason")
                or (event.get("usage") or choice.get("usage") or delta.get("usage"))
            ):
                self._read_usage(event)
            if choice.get("finish_reason"):
                # Usage may follow, and some hosts then close the connection with no `[DONE]`.
                self._reply.ends_at_close = True
                self._finish()
        elif event.get("type") == DONE:
            if not self._reply.envelope:
                raise ValueError("the stream holds no choice")
            self._reply.ends_at_close = False
            self._finish()
        else:
            raise_if_fault(event)
            self._read_usage(event)

    def _read_choice(self, choice: Json) -> None:
        if choice.get("error"):
            raise VendorFault(choice["error"])
        self._reply.stop(choice.get("finish_reason"))

    def _read_envelope(self, event: Json) -> None:
        reply = self._reply
        reply.envelope |= {k: v for k, v in event.items() if v or k not in reply.envelope}

    def _read_usage(self, event: Json) -> None:
        if counts := find_counts(event):
            self._read_envelope(event)
            self._usage = updated_counts(self._usage, counts)
            read_usage(self._reply, self._usage)

    def _read_message(self, message: Json) -> None:
        reply = self._reply
        details = message.get("reasoning_details") or ()
        self._details += details
        if message.get("reasoning_content") or message.get("reasoning"):
            self._think(message.get("reasoning_content"), message.get("reasoning"))
        elif details:
            reply.add(self._thinking, _text_of(details))
        content = message.get("content")
        if type(content) is list:
            for part in content:
                inner = part.get("thinking") or ()
                reply.add(self._thinking, inner if isinstance(inner, str) else _text_of(inner))
                reply.add(self._text, part.get("text"))
        else:
            reply.add(self._text, content)
        self._annotations += message.get("annotations") or ()
        if refusal := message.get("refusal"):
            self._refused = True
            reply.add(self._text, refusal)

    def _think(self, reasoning_content: str | None, reasoning: str | None) -> None:
        """Thinking remembers the field that it came in, as the host wants it back there."""
        if self._thinking.state is None:
            field = "reasoning_content" if reasoning_content else "reasoning"
            self._thinking.state = {"field": field}
        self._reply.add(self._thinking, reasoning_content or reasoning)

    def _read_calls(self, message: Json, *, whole: bool = False) -> None:
        calls = message.get("tool_calls") or ()
        if not calls and (legacy := message.get("function_call")):
            calls = [{"index": 0, "function": legacy}]
        for call in [calls] if isinstance(calls, dict) else calls:
            # A whole message's calls are distinct, whatever their labels say.
            index = object() if whole else call.get("index")
            function, custom = call.get("function") or call, call.get("custom") or {}
            # Some hosts fill in both forms, and leave the unused one blank.
            if any(custom.values()):
                block = self._add_custom(index, call.get("id") or "", custom)
            else:
                arguments, name = function.get("arguments"), function.get("name")
                block = self._fragments.add(index, arguments, call.get("id"), name)
                block.label = None if whole else block.label
            if extra := call.get("extra_content"):
                block.state = {"extra_content": extra}

    def _add_custom(self, index: object, call_id: str, custom: Json) -> Block:
        """Free text has no shape to judge it by, so its labels are believed."""
        block, name = self._custom.get(index), custom.get("name") or ""
        if block is None or (
            name and block.name and (call_id or block.id, name) != (block.id, block.name)
        ):
            block = self._custom[index] = self._custom[None] = self._reply.open("call")
        block.id, block.name = block.id or call_id, block.name or name
        self._inputs.setdefault(block, []).append(custom.get("input") or "")
        return block

    def _read_what_was_not_streamed(self) -> None:
        message, self._message = self._message, {}
        if self._text.pieces:
            message = message | dict.fromkeys(("content", "refusal", "annotations"))
        if self._thinking.pieces:
            message = message | dict.fromkeys(_THINKING)
        self._read_message(message)
        calls = [block for block in self._reply.blocks if block.kind == "call"]
        given = message.get("tool_calls") or message.get("function_call")
        if given and not any(block.pieces for block in calls) and not self._inputs:
            self._reply.blocks = [self._thinking, self._text]
            self._read_calls(message, whole=True)

    def _finish(self) -> None:
        if self._message:
            self._read_what_was_not_streamed()
        for block, pieces in self._inputs.items():
            block.args, block.state = {"input": "".join(pieces)}, {"type": "custom"}
            self._reply.cut_calls_parse = block is self._reply.blocks[-1]
        if self._details:
            self._thinking.state = {"reasoning_details": _merged(self._details)}
        if self._annotations:
            read_annotations(self._reply, self._annotations, self._text.text)
            self._annotations = []
        if self._refused:
            self._reply.stop_reason = "refusal"
        self._reply.finished = True


def _text_of(parts: Any) -> str:
    return "".join(part.get("text") or part.get("summary") or "" for part in parts)


def _merged(details: list[Json]) -> list[Json]:
    merged: list[Json] = []
    for (kind, _), group in groupby(details, lambda piece: (piece.get("type"), piece.get("index"))):
        pieces = list(group)
        if field := _PIECEWISE.get(kind or ""):
            whole = given(**pieces[0]) | {k: v for piece in pieces for k, v in piece.items() if v}
            pieces = [whole | {field: _text_of(pieces)}]
        merged += pieces
    return merged
