"""The assembler in which every dialect's decoder ends, streamed or not."""

import hashlib
import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.vendors.quirks import Quirks
from warmwire.domain.errors import MalformedToolArgsError, TruncatedError
from warmwire.domain.messages import Opaque, Part, State, Text, Thinking, ToolCall
from warmwire.domain.result import Delta, StopReason, TextDelta, ThinkingDelta, ToolCallDelta
from warmwire.domain.text import mend_surrogates, one_line
from warmwire.domain.usage import Usage

Kind = Literal["text", "thinking", "call", "opaque"]

_CUTS = {"max_tokens": "were cut off; raise max_tokens", "refusal": "were cut off by a refusal"}


@dataclass(slots=True, eq=False)
class Block:
    """A part that is still arriving."""

    kind: Kind
    state: State | None = None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    # Arguments that came as a value; they count if no fragments do.
    args: Any = None
    half_character: str = ""

    @property
    def text(self) -> str:
        """All the text that has arrived."""
        return "".join(self.pieces)


class Reply:
    """A model's turn as it is being decoded. A dialect's decoder fills it in."""

    def __init__(self, quirks: Quirks, output_tool: str | None = None) -> None:
        """A call to `output_tool` is the reply's typed output, and is passed on as text."""
        self.quirks = quirks
        self.blocks: list[Block] = []
        self.deltas: list[Delta] = []
        self.stop_reason: StopReason = "unknown"
        self.usage = Usage()
        self.long_writes: int | None = None
        self.billed: Decimal | None = None
        self.envelope: dict[str, Any] = {}
        self.finished = False
        # Where the format has no closing event, more may follow until the connection closes.
        self.ends_at_close = False
        # Set where the arguments of a call that was cut off can still be valid JSON.
        self.cut_calls_parse = False
        self._output_tool = output_tool

    def open(
        self, kind: Kind, state: State | None = None, *, id: str = "", name: str = ""
    ) -> Block:
        """Start the next block of the turn."""
        self.blocks.append(block := Block(kind, state, id, name))
        return block

    def add(self, block: Block, text: str | None) -> None:
        """Extend a block's text, which also makes a delta of it."""
        if not text:
            return
        if block.half_character or not text.isascii():
            text = block.half_character + text
            block.half_character = text[-1] if "\ud800" <= text[-1] <= "\udbff" else ""
            text = mend_surrogates(text.removesuffix(block.half_character))
        block.pieces.append(text)
        if block.kind == "text" or block.name == self._output_tool:
            self.deltas.append(TextDelta(text))
        elif block.kind == "call":
            self.deltas.append(ToolCallDelta(block.id, block.name, text))
        elif block.kind == "thinking":
            self.deltas.append(ThinkingDelta(text))

    def parts(self, *, streamed: bool) -> list[Part]:
        """The whole turn. Raises if any call's arguments are unusable."""
        parts: list[Part] = []
        for block in self.blocks:
            if block.half_character:
                block.half_character = ""
                self.add(block, "\ufffd")
            if block.kind == "call" and block.args not in (None, {}) and not block.pieces:
                self.add(block, json.dumps(block.args, ensure_ascii=False))
            if block.kind == "opaque":
                parts.append(Opaque(block.state or {}))
            elif block.kind == "call" and block.name != self._output_tool:
                parts.append(self._call(block, len(parts), streamed))
            elif block.kind == "call":
                parts.append(Text(block.text or "{}"))
            elif block.pieces or block.state:
                kind = Text if block.kind == "text" else Thinking
                parts.append(kind(block.text, state=block.state or None))
        return parts

    def partial_parts(self) -> list[Part]:
        """The text and thinking so far, without state, which may be incomplete."""
        return [
            Thinking(block.text) if block.kind == "thinking" else Text(block.text)
            for block in self.blocks
            if block.pieces and block.kind in ("text", "thinking")
        ]

    def mint_id(self, name: str, text: str, position: int) -> str:
        """An id for a call that came without one; the same reply always gets the same ids."""
        reply_id = self.envelope.get("id") or self.envelope.get("responseId")
        seed = json.dumps([reply_id, position, name, text])
        return "call_" + hashlib.sha256(seed.encode()).hexdigest()[:24]

    def _call(self, block: Block, position: int, streamed: bool) -> ToolCall:
        text = block.text
        if not (isinstance(block.id, str) and isinstance(block.name, str) and block.name):
            raise ValueError("a tool call has no usable name or id")
        ending = self.stop_reason if block is self.blocks[-1] else "stop"
        if not text.strip() and streamed and ending == "unknown":
            raise TruncatedError(
                "the stream ended at the start of a tool call, with no stop reason"
            )
        try:
            args = parse_json(text) if text.strip() else {}
        except ValueError:
            args = None
        cut = _CUTS.get(ending)
        if not isinstance(args, dict) or (cut and (self.cut_calls_parse or not text.strip())):
            fault = cut or "are not a JSON object"
            raise MalformedToolArgsError(f"the arguments for {one_line(block.name, 64)} {fault}")
        call_id = block.id or self.mint_id(block.name, text, position)
        return ToolCall(call_id, block.name, args, state=block.state or None)
