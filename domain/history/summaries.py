"""Puts a history's last `Summary` in the place of the turns that it covers."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from warmwire.domain.history.messages import (
    Assistant,
    Message,
    Summary,
    System,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
    ToolResult,
    User,
    parts_of,
)
from warmwire.domain.history.notices import opening_notices

_FRAME = "This summary stands for the earlier conversation:\n<summary>\n{}\n</summary>"


def last_summary(history: Sequence[Message]) -> tuple[int, Summary] | None:
    """The summary that is in force, and its index."""
    # Most histories hold none, and their types tell that far sooner than a loop would.
    if not any(issubclass(kind, Summary) for kind in set(map(type, history))):
        return None
    return [(i, message) for i, message in enumerate(history) if isinstance(message, Summary)][-1]


def summary_digest(history: Sequence[Message]) -> str:
    """Tells one summary in force from another. It is empty if there is none."""
    found = last_summary(history)
    return f"{found[0]}:{mark_of(found[1])}" if found else ""


def mark_of(message: Message) -> str:
    """What tells a message from others, and stays the same when it is saved and loaded."""
    if isinstance(message, ToolResult):
        return message.call_id  # Old results are often blanked.
    parts = (part for part in parts_of(message) if isinstance(part, Text | ToolCall))
    said = (part.text if isinstance(part, Text) else part.id for part in parts)
    whole = "\0".join(said)
    return hashlib.sha256(whole.encode(errors="surrogatepass")).hexdigest()[:16]


def covered(history: Sequence[Message]) -> int:
    """How many of a history's first messages its summary stands for, if it has one."""
    found = last_summary(history)
    return covered_by(history, *found) if found else 0


def covered_by(history: Sequence[Message], index: int, summary: Summary) -> int:
    """How many of a history's first messages the `summary` at `index` stands for.

    If the last of them has moved, the nearest that is like it counts. If it is gone, none do, as
    sending too much loses nothing.
    """
    end = index if summary.covers is None else summary.covers
    if summary.ends_at is None or (
        0 < end <= index and mark_of(history[end - 1]) == summary.ends_at
    ):
        return min(end, index)
    nearest = sorted(range(1, index + 1), key=lambda count: (abs(count - end), count))
    return next((n for n in nearest if mark_of(history[n - 1]) == summary.ends_at), 0)


def as_summarised(
    history: Sequence[Message], binds_thinking: Callable[[Assistant], bool], first: int = 0
) -> Iterable[tuple[int, Message]]:
    """The messages that are sent, or those from the reply `first`, each with its own index.

    The summary follows the opening notices, as a user's turn. The notices that it covers follow
    it, so that the tools and instructions stay in force. Thinking that is bound to the turns
    before it would now be refused, and is left out.
    """
    if not (found := last_summary(history)):
        return enumerate(history[first:], first)
    at, summary = found
    end, start = covered_by(history, at, summary), len(opening_notices(history))
    # Of an instruction that was given again and again, the last is enough.
    latest = {m: i for i, m in enumerate(history[:end]) if isinstance(m, System)}
    sent = [] if first else [*enumerate(history[:start]), (at, User(_FRAME.format(summary.text)))]
    for index, message in enumerate(history[first or start :], first or start):
        if isinstance(message, Summary):
            continue
        if index < end:
            is_instruction = isinstance(message, System) and latest[message] == index
            if is_instruction or isinstance(message, ToolChange):
                sent.append((index, message))
        elif index < at and isinstance(message, Assistant) and binds_thinking(message):
            if parts := [part for part in parts_of(message) if not isinstance(part, Thinking)]:
                sent.append((index, replace(message, content=parts)))
        else:
            sent.append((index, message))
    return sent
