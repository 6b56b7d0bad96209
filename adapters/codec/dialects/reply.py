"""A model's turn while it arrives. Every dialect's decoder fills one in, streamed or not."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from warmwire.adapters.codec.dialects.shared.deltas import deltas_of
from warmwire.adapters.codec.dialects.shared.endings import meaning_of
from warmwire.adapters.codec.dialects.shared.retelling import Retelling
from warmwire.adapters.codec.dialects.shared.think_tags import ThinkTags
from warmwire.adapters.codec.vendors import Quirks
from warmwire.domain.errors import ProviderError
from warmwire.domain.history.messages import State
from warmwire.domain.result import (
    Citation,
    Delta,
    StopReason,
    TextDelta,
    ThinkingDelta,
    ToolCallDelta,
)
from warmwire.domain.text import mend_surrogates, one_line
from warmwire.domain.usage import Usage

Kind = Literal["text", "thinking", "call", "opaque"]

# Fewer pieces than this are quicker to add one at a time.
_SHORTEST_RUN = 8
_LONGEST_WORD = 200
_new, _set_text = object.__new__, vars(TextDelta)["text"].__set__


class Label(NamedTuple):
    """What a fragment says of the call that it belongs to. Any of it may be missing, or wrong."""

    place: object = None
    id: str = ""
    name: str = ""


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
    # Set where the text may open with thinking, which has to be kept out of a typed output.
    tags: ThinkTags | None = None
    # Set on a run of a call's fragments. Which runs make one call is judged at the reply's end.
    label: Label | None = None
    # Set on a call until its fragments prove not to repeat each other.
    retelling: Retelling | None = None

    @property
    def text(self) -> str:
        """All the text that has arrived."""
        return "".join(self.pieces)


# The block that an event extends, and the text that it adds.
Piece = tuple[Block, str]


class BilledRun(NamedTuple):
    """One billed run of a model. Without a `model`, it is the one that was asked."""

    usage: Usage
    long_writes: int | None = None
    model: str | None = None


class Reply:
    """A model's turn as it is being decoded. A dialect's decoder fills it in."""

    def __init__(
        self,
        quirks: Quirks,
        output_tool: str | None = None,
        tool_names: Mapping[str, str] | None = None,
    ) -> None:
        """A call to `output_tool` is the reply's typed output, and is passed on as text.

        `tool_names` gives the caller's name for each tool that has another on the wire.
        """
        self.quirks = quirks
        self.output_tool = output_tool
        self.tool_names = tool_names or {}
        self.blocks: list[Block] = []
        self.deltas: list[Delta] = []
        self.citations: list[Citation] = []
        self.envelope: dict[str, Any] = {}

        self.usage = Usage()
        self.long_writes: int | None = None
        # Runs that are billed but left out of `usage`, such as a compaction by the vendor.
        self.extra_steps: list[BilledRun] = []
        self.searches = 0
        self.billed: Decimal | None = None

        self.stop_reason: StopReason = "unknown"
        # Raised once the body has ended, as the usage often follows the word of failure.
        self.failure: ProviderError | None = None
        self.finished = False
        # Where the format has no closing event, more may follow until the connection closes.
        self.ends_at_close = False
        # Set where the arguments of a call that was cut off can still be valid JSON.
        self.cut_calls_parse = False

    def open(
        self, kind: Kind, state: State | None = None, *, id: str = "", name: str = ""
    ) -> Block:
        """Start the next block of the turn."""
        self.blocks.append(block := Block(kind, state, id, name))
        if kind == "text" and self.output_tool:
            block.tags = ThinkTags()
        elif kind == "call":
            block.retelling = Retelling()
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
        if block.retelling and block.name:
            news = block.retelling.news_in(text)
            if news is None:
                block.retelling = None
            elif not (text := news):
                return
        if block.tags:
            self._show(*block.tags.feed(text))
        elif block.kind == "text" or block.name == self.output_tool:
            # Half the cost of `TextDelta(text)`, for the one line that nearly every read runs.
            _set_text(delta := _new(TextDelta), text)
            self.deltas.append(delta)
        elif block.kind == "call" and block.name:
            name = self.tool_names.get(block.name, block.name)
            self.deltas.append(ToolCallDelta(block.id, name, text))
        elif block.kind == "thinking":
            self.deltas.append(ThinkingDelta(text))

    def extend(self, block: Block, texts: list[str]) -> None:
        """`add` each of `texts`, which hold whole characters only."""
        rest = iter(texts)
        while len(texts) < _SHORTEST_RUN or block.half_character or block.tags or block.retelling:
            if (text := next(rest, None)) is None:
                return
            self.add(block, text)
        texts = list(filter(None, rest))
        block.pieces += texts
        if block.kind == "text" or block.name == self.output_tool:
            self.deltas += deltas_of(TextDelta, texts)
        elif block.kind == "call" and block.name:
            name = self.tool_names.get(block.name, block.name)
            self.deltas += deltas_of(ToolCallDelta, texts, id=block.id, name=name)
        elif block.kind == "thinking":
            self.deltas += deltas_of(ThinkingDelta, texts)

    def identify(self, block: Block, id: str, name: str) -> None:
        """Say which call a block is, and give the deltas that it held back for want of a name."""
        was_named = bool(block.name)
        block.id, block.name = id or block.id, name or block.name
        if not was_named and block.name:
            held, half, block.pieces, block.half_character = (
                block.pieces,
                block.half_character,
                [],
                "",
            )
            self.extend(block, held)
            block.half_character = half

    def flush(self, block: Block) -> None:
        """Give the deltas that a block held back, now that no more of it will come."""
        if block.half_character:
            block.half_character = ""
            self.add(block, "\ufffd")
        if block.kind == "call" and block.args not in (None, {}) and not block.pieces:
            self.add(block, json.dumps(block.args, ensure_ascii=False))
        if block.tags:
            self._show(*block.tags.flush())

    def cite(self, url: object, title: object, text: object) -> None:
        """Note a web page that the reply rests on. A source without a URL is none."""
        if url and isinstance(url, str):
            self.citations.append(mend_surrogates(Citation(url, str(title or ""), str(text or ""))))

    def stop(self, word: str | None, explanation: str | None = None) -> None:
        """Take the vendor's word for why the reply ended, which may report a failure."""
        word = one_line(str(word or ""), _LONGEST_WORD)
        meaning = meaning_of(word) if word else "unknown"
        if isinstance(meaning, str):
            self.stop_reason = meaning
        else:
            self.failure = meaning(explanation or f"the reply ended with {word}", code=word)

    def mint_id(self, name: str, text: str, position: int) -> str:
        """An id for a call that came without one; the same reply always gets the same ids."""
        reply_id = self.envelope.get("id") or self.envelope.get("responseId")
        seed = json.dumps([reply_id, position, name, text])
        return "call_" + hashlib.sha256(seed.encode()).hexdigest()[:24]

    def _show(self, thought: str, answer: str) -> None:
        if thought:
            self.deltas.append(ThinkingDelta(thought))
        if answer:
            self.deltas.append(TextDelta(answer))
