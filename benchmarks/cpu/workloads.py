"""What is asked and what is answered. Every environment imports this, so it has no dependency."""

import hashlib
import json
from dataclasses import dataclass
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
    key: str
    title: str
    target: float
    deltas: int = 20
    gap: float = 0.0
    tool_rounds: int = 0
    tool_call: bool = False
    streams: int = 1
    per_delta: bool = False
    cold: bool = False

    @property
    def prompt(self) -> str:
        """Tells the server what to answer."""
        return f"workload {self.key} with {self.deltas} deltas"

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
            return [f" word{n}" for n in range(self.deltas)]
        size = self.deltas * _FRAGMENT
        lines = (size - len('{"content": ""}')) // (len(json.dumps(_LINE)) - 2)
        text = json.dumps({"content": _LINE * lines}).rjust(size)
        return [text[start : start + _FRAGMENT] for start in range(0, size, _FRAGMENT)]


def digest(outputs: list[str]) -> str:
    return hashlib.sha256(json.dumps(outputs).encode()).hexdigest()


WORKLOADS = {
    workload.key: workload
    for workload in (
        Workload("burst", "5,000 deltas at once", 2.5, deltas=5000, per_delta=True),
        Workload("paced", "One delta per read", 1.3, deltas=300, gap=0.001, per_delta=True),
        Workload("history", "200 tool rounds (800 KB)", 3, tool_rounds=200),
        Workload("history10", "2,000 tool rounds (8 MB)", 3, tool_rounds=2000),
        Workload("call", "1 MB tool call", 2.5, deltas=50_000, tool_call=True),
        Workload("crowd", "1,000 streams at once", 2, deltas=10, gap=0.05, streams=1000),
        Workload("start", "Process start to first delta", 1.8, cold=True),
    )
}
