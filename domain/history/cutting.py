"""Decides where a history is cut for a summary, and retells turns that are too long to send."""

import json
from collections.abc import Sequence
from itertools import accumulate

from warmwire.domain.history.media import text_of
from warmwire.domain.history.messages import (
    PDF,
    Assistant,
    Document,
    Image,
    Message,
    Opaque,
    Summary,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    User,
    parts_of,
)
from warmwire.domain.history.summaries import as_summarised, covered

CHARACTERS_PER_TOKEN = 3.5
_TOKENS_PER_FILE = 1500


def guessed_tokens(message: Message) -> float:
    """A rough size, from the message's length."""
    files = thought = 0
    for part in parts_of(message):
        files += isinstance(part, Image | Document)
        if isinstance(part, Thinking | Opaque):
            thought += len(part.text if isinstance(part, Thinking) else str(part.state))
    return (len(retold(message)) + thought) / CHARACTERS_PER_TOKEN + files * _TOKENS_PER_FILE


def settled_length(history: Sequence[Message]) -> int:
    """How much of a history is over: all of it, but for a last reply that is waiting for more."""
    answered: set[str] = set()
    for index in reversed(range(len(history))):
        message = history[index]
        if isinstance(message, ToolResult):
            answered.add(message.call_id)
        elif isinstance(message, User):
            break
        elif isinstance(message, Assistant):
            parts = parts_of(message)
            is_paused = bool(parts) and isinstance(parts[-1], Opaque)
            if is_paused or {part.id for part in parts if isinstance(part, ToolCall)} - answered:
                return max(end for end in (0, *_turn_starts(history)) if end <= index)
            break
    return len(history)


def cut_for(history: Sequence[Message], keep: float) -> int | None:
    """The index from which about `keep` tokens are left, or `None` if no turn comes before it.

    A cut comes before a turn of the user's or the model's, so no call is parted from its result.
    A question that has had no answer is kept, unless nothing is to be.
    """
    start, settled = covered(history), settled_length(history)
    sizes = [0 if isinstance(m, Summary) else guessed_tokens(m) for m in reversed(history[start:])]
    left = dict(
        zip(range(len(history), start - 1, -1), accumulate(sizes, initial=0.0), strict=True)
    )
    cuts = [index for index in _turn_starts(history) if start <= index <= settled]
    if settled == len(history) and not (keep and cuts and isinstance(history[cuts[-1]], User)):
        cuts.append(settled)
    cut = min(cuts, key=lambda index: abs(left[index] - keep), default=start)
    return cut if any(isinstance(m, User | Assistant) for m in history[start:cut]) else None


def transcript_of(history: Sequence[Message], end: int) -> str:
    """What is sent of a history before `end`, an earlier summary included, as plain text."""
    sent = as_summarised(history, lambda reply: False)
    return "\n\n".join(retold(m) for i, m in sent if i < end or isinstance(history[i], Summary))


def retold(message: Message) -> str:
    lines = [f"[{type(message).__name__}]"]
    for part in parts_of(message):
        if isinstance(part, Text):
            lines.append(part.text)
        elif isinstance(part, ToolCall):
            lines.append(f"(calls {part.name} with {json.dumps(part.args, default=str)})")
        elif isinstance(part, Document) and part.media_type != PDF:
            lines.append(text_of(part))
        elif isinstance(part, Image | Document):
            lines.append(f"(a file of the type {part.media_type})")
    return "\n".join(lines)


def _turn_starts(history: Sequence[Message]) -> list[int]:
    """A reply that follows a reply goes on with a paused turn, and starts none."""
    starts, last = [], None
    for index, message in enumerate(history):
        if isinstance(message, User) or (isinstance(message, Assistant) and last is not Assistant):
            starts.append(index)
        if isinstance(message, User | Assistant | ToolResult):
            last = type(message)
    return starts
