"""The file of sessions: one JSON object a line, with the fields of a `Trace`.

Only `turns` is required. Each is `[seconds, prompt tokens, tokens shared with the previous request,
output tokens, how the previous reply ended]`, and an ending is `"tool_use"`, `"stop"` or `null`.
"""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0)]


class Turn(Struct, array_like=True):
    """One request. `shared` is how many of its first tokens the previous request also had."""

    at: float
    prompt: Count
    shared: Count
    output: Count
    previous_ending: str | None


class Trace(Struct):
    """One session. Each `source` gets its own figures, and `end` is how the last reply ended.

    `billed` is the vendor's real usage: `[uncached, read, written for 5 minutes, for 1 hour]`.
    """

    turns: Annotated[list[Turn], Meta(min_length=1)]
    source: str = "unnamed"
    end: str | None = None
    billed: tuple[Count, Count, Count, Count] | None = None

    @property
    def endings(self) -> list[str | None]:
        """How each turn's own reply ended."""
        return [*(turn.previous_ending for turn in self.turns[1:]), self.end]


def load(path: Path) -> list[Trace]:
    traces = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            traces += [msgspec.json.decode(line, type=Trace)] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    if not any(turn.prompt for trace in traces for turn in trace.turns):
        raise ValueError(f"{path} holds no session with a prompt")
    return traces
