"""Seeded agent conversations. Standard library only, because the peers import this too."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

MODEL = "claude-sonnet-5"
MAX_TOKENS = 4096
MINUTE = 60

_BYTES_PER_TOKEN = 3.5
_WORDS = ("order", "total", "return", "if", "self", "price", "for", "item", "import", "test", "tax")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {"query": {"type": "string"}}}


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    args: dict[str, str]
    result: str


@dataclass(frozen=True)
class Turn:
    """One request and its reply. After a reply with no calls, the next turn has a `prompt`."""

    tools: Sequence[Tool]
    prompt: str | None
    text: str
    calls: Sequence[Call]
    gap: float  # Seconds until the next request.
    compacted: bool = False  # The prompt replaces the whole history.


@dataclass(frozen=True)
class Conversation:
    system: str
    turns: Sequence[Turn]


class _Author:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.system = self.text(3000)
        self.tools = self.toolset("core", 12)

    def text(self, least: int, most: int = 0) -> str:
        size = int(self.random.randint(least, most or least) * _BYTES_PER_TOKEN)
        return " ".join(self.random.choices(_WORDS, k=size // 3))[: size - 1] + "."

    def toolset(self, prefix: str, count: int) -> list[Tool]:
        return [Tool(f"{prefix}_{n:02}", self.text(100, 300)) for n in range(count)]

    def task(self, requests: int, calls: tuple[int, int], result: tuple[int, int]) -> list[Turn]:
        """A user's prompt, rounds of tool calls, and an answer."""
        return [
            Turn(
                tools=self.tools,
                prompt=self.text(50, 300) if n == 1 else None,
                text=self.text(20, 200),
                calls=self._calls(self.random.randint(*calls), result) if n < requests else [],
                gap=self.random.uniform(5, 45),
            )
            for n in range(1, requests + 1)
        ]

    def loop(self, requests: int) -> list[Turn]:
        return self.task(requests, calls=(1, 2), result=(100, 1500))

    def _calls(self, count: int, result: tuple[int, int]) -> list[Call]:
        return [
            Call(
                id=f"toolu_{self.random.getrandbits(96):024x}",
                name=self.random.choice(self.tools).name,
                args={"query": self.text(10, 60)},
                result=self.text(*result),
            )
            for _ in range(count)
        ]


def _steady(author: _Author) -> list[Turn]:
    return author.loop(40)


def _wide(author: _Author) -> list[Turn]:
    return author.task(12, calls=(12, 24), result=(100, 500))


def _pauses(author: _Author) -> list[Turn]:
    turns: list[Turn] = []
    for _ in range(5):
        *work, answer = author.loop(8)
        turns += [*work, replace(answer, gap=author.random.uniform(5, 30) * MINUTE)]
    return turns


def _changing_tools(author: _Author) -> list[Turn]:
    visitors = [[], author.toolset("browser", 4), [], author.toolset("database", 4), []]
    return [
        replace(turn, tools=[*author.tools, *visitors[n // 8]])
        for n, turn in enumerate(author.loop(40))
    ]


def _compaction(author: _Author) -> list[Turn]:
    """A summary replaces the history. The call that would write it is not billed."""
    before, (first, *after) = author.loop(20), author.loop(20)
    return [*before, replace(first, prompt=author.text(1500), compacted=True), *after]


WORKLOADS = {
    "steady": _steady,
    "wide": _wide,
    "pauses": _pauses,
    "tools": _changing_tools,
    "compaction": _compaction,
}


def conversation(workload: str, seed: int) -> Conversation:
    author = _Author(f"{workload} {seed}")
    return Conversation(author.system, WORKLOADS[workload](author))


def with_pauses(original: Conversation, seconds: float) -> Conversation:
    """The same requests, with every pause of one length."""
    turns = [turn if turn.calls else replace(turn, gap=seconds) for turn in original.turns]
    return replace(original, turns=turns)
