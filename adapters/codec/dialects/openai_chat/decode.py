"""Reads replies in the Chat Completions format, with the departures of its many hosts."""

from itertools import groupby
from typing import Any

from warmwire.adapters.codec.dialects.openai_chat.plain_delta import parse_plain_delta
from warmwire.adapters.codec.dialects.reply import Block, Piece, Reply
from warmwire.adapters.codec.dialects.shared.fields import Json, given
from warmwire.adapters.codec.dialects.shared.openai import read_annotations, read_usage
from warmwire.adapters.codec.dialects.shared.sse import DONE
from warmwire.adapters.codec.errors import VendorFault, raise_if_fault
from warmwire.adapters.codec.limits import NOT_OF_THE_TYPE, parse_json
from warmwire.domain.usage import updated_counts

# The kinds of reasoning detail that arrive in pieces, and the field that each piece is in.
_PIECEWISE = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatDecoder:
    """A turn is one thinking block, then one text block, then its calls."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._thinking = reply.open("thinking")
        self._text = reply.open("text")
        self._calls: dict[object, Block] = {}
        # The free text of each call to a custom tool, in pieces.
        self._inputs: dict[Block, list[str]] = {}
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
        for call in message.get("tool_calls") or ():
            self._fill_call(self._reply.open("call"), call)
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
            return self._text, delta.content or ""
        (fragment,) = delta.tool_calls
        block = self._calls.get(fragment.index)
        if delta.content or block is None:
            return None
        self._calls[None] = block
        return block, fragment.function.arguments

    def event(self, event: Json) -> None:
        choices = event.get("choices")
        if choices and not (choice := choices[0]).get("index"):
            if not self._reply.envelope or choice.get("finish_reason") or choice.get("error"):
                self._read_envelope(event)
                self._read_choice(choice)
            if delta := choice.get("delta"):
                self._read_message(delta)
                for call in delta.get("tool_calls") or ():
                    self._fill_call(self._call_for(call), call)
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
        if event.get("usage") or "x_groq" in event:
            self._read_envelope(event)

    def _read_choice(self, choice: Json) -> None:
        if choice.get("error"):
            raise VendorFault(choice["error"])
        self._reply.stop(choice.get("finish_reason"))

    def _read_envelope(self, event: Json) -> None:
        reply = self._reply
        reply.envelope |= {k: v for k, v in event.items() if v or k not in reply.envelope}
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self._usage = updated_counts(self._usage, usage)
            read_usage(reply, self._usage, "prompt_tokens", "completion_tokens")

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

    def _call_for(self, fragment: Json) -> Block:
        """Fragments join by index, but hosts also reuse an index for a new call, or send none."""
        index, call_id = fragment.get("index"), fragment.get("id")
        block = self._calls.get(index)
        if block and call_id and block.id and block.id != call_id:
            block = self._calls.get((index, call_id))
        if block is None or _starts_anew(block, fragment):
            block = self._calls[index, call_id] = self._reply.open("call")
        self._calls[index] = self._calls[None] = block
        return block

    def _fill_call(self, block: Block, call: Json) -> None:
        function, custom = call.get("function") or {}, call.get("custom") or {}
        # Some hosts fill in both forms, and leave the unused one blank.
        if any(custom.values()):
            function = custom
            self._inputs.setdefault(block, []).append(custom.get("input") or "")
        block.id = block.id or call.get("id") or ""
        if (name := function.get("name") or "") != block.name:
            block.name += name
        if extra := call.get("extra_content"):
            block.state = {"extra_content": extra}
        arguments = function.get("arguments")
        if isinstance(arguments, str):
            self._reply.add(block, arguments)
        elif arguments is not None:
            block.args = arguments

    def _finish(self) -> None:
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


def _starts_anew(block: Block, fragment: Json) -> bool:
    """Whether a fragment names another tool, or opens a second object after a whole one."""
    function = fragment.get("function") or {}
    if not (name := function.get("name")) or not block.name:
        return False
    if block.args is not None:
        return True
    if name != block.name:
        name_goes_on = block.id and not (block.pieces or fragment.get("id"))
        return not name_goes_on
    # The bound keeps a host that repeats the name on every fragment from costing quadratic time.
    may_be_whole = 0 < len(block.pieces) < 1000 and block.pieces[-1].rstrip().endswith("}")
    try:
        opens = str(function.get("arguments")).lstrip().startswith("{")
        return opens and may_be_whole and parse_json(block.text) is not None
    except ValueError:
        return False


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
