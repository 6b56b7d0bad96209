"""What is asked and what is answered. Every environment imports this, so it has no dependency."""

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any, Literal

Dialect = Literal["anthropic-messages", "openai-chat"]
MODELS: dict[Dialect, str] = {"anthropic-messages": "claude-sonnet-5", "openai-chat": "gpt-4.1"}
MAX_TOKENS = 8192
SYSTEM = "You are a coding agent. Use the tool to read and write files."
TOOL_NAME = "file"
TOOL_DESCRIPTION = "Read a file, or write it if content is given."
TOOL_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "content": {"type": "string"}},
}
# Every tool result opens with this, so that the server can tell that all of them were sent.
RESULT_MARK = "# contents of"
_FRAGMENT = 20
_LINE = '    total += price("item", quantity) * rate\n'


@dataclass(frozen=True)
class ToolRound:
    text: str
    call_id: str
    args: dict[str, str]
    result: str


@dataclass(frozen=True)
class Workload:
    """One row of the results: the request, and how the server answers it."""

    key: str
    title: str
    deltas: int = 20
    gap: float = 0.0
    tool_rounds: int = 0
    # Whether the history is loaded from storage for each turn, rather than kept in memory.
    rebuilt: bool = False
    tool_call: bool = False
    streams: int = 1
    per_delta: bool = False
    cold: bool = False
    tls: bool = False

    @property
    def prompt(self) -> str:
        """Tells the server what to answer."""
        return f"workload {self.key} with {self.deltas} deltas for {self.streams} streams"

    def later(self, turns: int) -> "Workload":
        """The same conversation some turns on. A history gains one tool round on each."""
        return replace(self, tool_rounds=self.tool_rounds + turns) if self.tool_rounds else self

    def tiny(self) -> "Workload":
        """A version that takes next to no time, to check that the benchmark works."""
        return replace(
            self,
            deltas=min(self.deltas, 5),
            tool_rounds=min(self.tool_rounds, 3),
            streams=min(self.streams, 3),
        )

    def history(self) -> list[ToolRound]:
        """About 4 KB a round on the wire."""
        return [
            ToolRound(
                f"Next I will read module {n}.",
                f"call_{n:06}",
                {"path": f"src/module_{n}.py"},
                f"{RESULT_MARK} module {n}\n{_LINE * 79}",
            )
            for n in range(self.tool_rounds)
        ]

    def pieces(self) -> list[str]:
        if not self.tool_call:
            # The server counts the results that it got, so a lost one shows in the reply.
            return [f"Read {self.tool_rounds}.", *(f" word{n}" for n in range(1, self.deltas))]
        size = self.deltas * _FRAGMENT
        lines = (size - len('{"content": ""}')) // (len(json.dumps(_LINE)) - 2)
        text = json.dumps({"content": _LINE * lines}).rjust(size)
        return [text[start : start + _FRAGMENT] for start in range(0, size, _FRAGMENT)]


def digest(outputs: list[str]) -> str:
    return hashlib.sha256(json.dumps(outputs).encode()).hexdigest()


_PLAIN = (
    Workload("burst", "5,000 deltas at once", deltas=5000, per_delta=True),
    Workload("paced", "One delta per read", deltas=300, gap=0.001, per_delta=True),
    Workload("call", "1 MB tool call", deltas=50_000, tool_call=True),
    Workload("history", "800 KB history", tool_rounds=200),
    Workload("history10", "8 MB history", tool_rounds=2000),
    Workload("rebuilt", "8 MB history, rebuilt each turn", tool_rounds=2000, rebuilt=True),
    Workload("crowd", "1,000 streams at once", deltas=10, gap=0.05, streams=1000),
    Workload("start", "Process start to first delta", cold=True),
)
_OVER_TLS = tuple(
    replace(workload, key=f"{workload.key}_tls", title=f"{workload.title}, TLS", tls=True)
    for workload in _PLAIN
    if workload.key in ("burst", "history10", "crowd", "start")
)
WORKLOADS = {workload.key: workload for workload in (*_PLAIN, *_OVER_TLS)}
