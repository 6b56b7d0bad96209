"""An agent loop that makes each session's requests through warmwire, at their recorded times."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

import warmwire as ww
from benchmarks.cost.bill import INPUT_PRICE, OUTPUT, READ, WRITE, Bill
from benchmarks.cost.sessions.traces import Trace, Turn
from benchmarks.cost.sessions.vendor import TraceVendor, label
from benchmarks.cost.sessions.virtual_time import LoopClock, VirtualLoop
from benchmarks.cost.workloads import MODEL
from warmwire import testing

# The pause after a session. It outlasts any run of refreshes, so it stands for one without end.
FOR_EVER = 7 * 24 * 3600
_SESSION = "replay"
TOOLS = (ww.Tool("run", "Runs.", {"type": "object", "properties": {}}),)


@dataclass(frozen=True)
class Setup:
    """How the application uses the library, and what a read costs as a share of plain input."""

    cache: Literal["long"] | None = None
    keep_warm: bool = False
    signals_end: bool = False
    read: float = READ


class Outcome(NamedTuple):
    bill: Bill
    refreshes: int


def replay(traces: Sequence[Trace], setup: Setup) -> list[Outcome]:
    """What the vendor charged for each session."""
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return [runner.run(_converse(trace, setup)) for trace in traces]


async def _converse(trace: Trace, setup: Setup) -> Outcome:
    clock = LoopClock()
    vendor, history = TraceVendor(clock), _History()
    start = clock.now() - trace.turns[0].at
    async with testing.connect(transport=vendor, clock=clock, catalog=catalog_for(setup)) as client:
        provider, reply = client.provider(f"anthropic/{MODEL}"), None
        for number, (turn, ending) in enumerate(zip(trace.turns, trace.endings, strict=True)):
            await clock.sleep(start + turn.at - clock.now())
            history.advance(number, turn, reply)
            vendor.script(number, ending, turn.output)
            request = ww.Request(
                history.messages,
                tools=TOOLS,
                cache=setup.cache,
                keep_warm=setup.keep_warm,
                session_id=_SESSION,
            )
            reply = (await provider.execute(request)).message
        if setup.signals_end:
            await client.sessions.end(_SESSION)
        await clock.sleep(FOR_EVER)
    return Outcome(vendor.bill, vendor.refreshes)


def catalog_for(setup: Setup) -> testing.FakeCatalog:
    def price(multiple: float) -> Decimal:
        return INPUT_PRICE * Decimal(str(multiple))

    prices = ww.Prices(
        input=price(1), output=price(OUTPUT), cache_read=price(setup.read), cache_write=price(WRITE)
    )
    return testing.FakeCatalog({f"anthropic/{MODEL}": ww.ModelFacts(prices=prices)})


class _Step(NamedTuple):
    """What one request added to the history: the reply before it, and the answer to that."""

    turn: int
    end: int
    reply: ww.Assistant | None
    messages: Sequence[ww.Message]

    @classmethod
    def of(cls, turn: int, end: int, reply: ww.Assistant | None) -> "_Step":
        text = label(turn, end)
        if reply is None:
            return cls(turn, end, reply, [ww.User(text)])
        calls = [part for part in reply.content if isinstance(part, ww.ToolCall)]
        answer = ww.ToolResult(calls[0].id, text) if calls else ww.User(text)
        return cls(turn, end, reply, [reply, answer])


class _History:
    """A conversation that grows, and is cut back wherever the real prompt stopped matching."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []

    @property
    def messages(self) -> list[ww.Message]:
        return [message for step in self._steps for message in step.messages]

    def advance(self, number: int, turn: Turn, reply: ww.Assistant | None) -> None:
        steps, shared, cut = self._steps, min(turn.shared, turn.prompt), None
        while steps and steps[-1].end > shared:
            cut = steps.pop()
        if cut and shared > (steps[-1].end if steps else 0):
            steps.append(_Step.of(cut.turn, shared, cut.reply))
        steps.append(_Step.of(number, turn.prompt, reply if steps else None))
