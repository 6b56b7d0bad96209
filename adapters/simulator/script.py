"""What the vendor is told to say, and what becomes of it within one request's limits."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, get_args

import msgspec

from warmwire.adapters.simulator.cache import CacheUse
from warmwire.adapters.simulator.prompt import BYTES_PER_TOKEN, Prompt, estimate
from warmwire.adapters.simulator.shapes import Rejection
from warmwire.domain.history.messages import Text, Thinking, ToolCall

FaultKind = Literal[
    "auth",
    "quota",
    "rate_limit",
    "overloaded",
    "server",
    "context_overflow",
    "invalid_request",
    "not_found",
    "connection",
    "stall",
    "truncated",
    "malformed_response",
    "malformed_tool_args",
]
Stop = Literal["end", "tool", "limit", "broken"]


@dataclass(frozen=True, slots=True)
class Fault:
    """A scripted failure. With `after`, a stream starts with status 200 and that text first."""

    kind: FaultKind
    _: KW_ONLY
    retry_after: float | None = None
    after: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(FaultKind):
            kinds = ", ".join(get_args(FaultKind))
            raise ValueError(f"{self.kind!r} is not a kind of fault; choose from {kinds}")


ScriptedPart = str | Text | Thinking | ToolCall
ScriptedReply = ScriptedPart | Sequence[ScriptedPart] | Fault


@dataclass(frozen=True, slots=True)
class Piece:
    """One block of output. A call's text is its arguments as JSON, which may be cut short."""

    kind: Literal["text", "thinking", "call"]
    text: str
    id: str = ""
    name: str = ""

    @property
    def tokens(self) -> int:
        return estimate((self.name + self.text).encode())


@dataclass(frozen=True, slots=True)
class ServedTurn:
    """Everything a dialect needs to write one reply."""

    serial: str
    created: int
    prompt: Prompt
    cache: CacheUse
    pieces: Sequence[Piece]
    stop: Stop
    refusal: Rejection | None = None  # What a broken stream reports, if it reports anything.

    @property
    def output_tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)

    @property
    def thinking_tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces if piece.kind == "thinking")


def pieces_of(reply: ScriptedPart | Sequence[ScriptedPart]) -> list[Piece]:
    items = reply if isinstance(reply, Sequence) and not isinstance(reply, str) else [reply]
    return [piece for piece in map(_piece, items) if piece.text or piece.kind != "text"]


def _piece(part: ScriptedPart) -> Piece:
    match part:
        case str(text) | Text(text):
            return Piece("text", text)
        case Thinking(text):
            return Piece("thinking", text)
        case ToolCall(call_id, name, args):
            return Piece("call", msgspec.json.encode(args).decode(), call_id, name)
    raise TypeError(f"a reply is made of str, Text, Thinking and ToolCall, not {part!r}")


def within(limit: int | None, pieces: Sequence[Piece]) -> tuple[Sequence[Piece], Stop]:
    """As much of the reply as the token limit allows, and why it stops."""
    if limit == 0:
        return [], "limit"
    spent = 0
    for index, piece in enumerate(pieces):
        if limit is not None and spent + piece.tokens > limit:
            room = max(0, int((limit - spent) * BYTES_PER_TOKEN) - len(piece.name))
            text = piece.text.encode()[:room].decode(errors="ignore")
            return [*pieces[:index], *([replace(piece, text=text)] if text else [])], "limit"
        spent += piece.tokens
    return pieces, "tool" if any(piece.kind == "call" for piece in pieces) else "end"
