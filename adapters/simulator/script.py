"""What the vendor is told to say, and what becomes of it within one request's limits."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, NamedTuple, get_args

import msgspec

from warmwire.adapters.simulator.cache import CacheUse
from warmwire.adapters.simulator.diagnostics import Diagnosis
from warmwire.adapters.simulator.prompt import BYTES_PER_TOKEN, Prompt, estimate
from warmwire.adapters.simulator.shapes import Rejection
from warmwire.domain.history.messages import Text, Thinking, ToolCall

FaultKind = Literal[
    "auth",
    "quota",
    "rate_limit",
    "overloaded",
    "flex_unavailable",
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
Stop = Literal["end", "tool", "limit", "sequence", "broken"]


@dataclass(frozen=True, slots=True)
class Fault:
    """A scripted failure. With `after`, a stream starts with status 200 and that text first.

    `retry_after` is the header of an HTTP error. A fault before status 200 leaves the cache alone.
    """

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
    stop_sequence: str | None = None
    diagnosis: Diagnosis | None = None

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


class Output(NamedTuple):
    pieces: Sequence[Piece]
    stop: Stop
    stop_sequence: str | None = None


def as_asked(prompt: Prompt, pieces: Sequence[Piece]) -> Output:
    """As much of a scripted reply as the request allows, and why it stops."""
    if prompt.one_call_at_a_time:
        further_calls = [index for index, piece in enumerate(pieces) if piece.kind == "call"][1:]
        pieces = [piece for index, piece in enumerate(pieces) if index not in further_calls]
    pieces, stop = _within(prompt.limit, pieces)
    for index, piece in enumerate(pieces):
        said = [each for each in prompt.stop_sequences if each in piece.text]
        if said and piece.kind == "text":
            first = min(said, key=lambda each: piece.text.index(each) + len(each))
            text = piece.text[: piece.text.index(first)]
            return Output([*pieces[:index], *pieces_of(text)], "sequence", first)
    return Output(pieces, stop)


def _within(limit: int | None, pieces: Sequence[Piece]) -> tuple[Sequence[Piece], Stop]:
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
