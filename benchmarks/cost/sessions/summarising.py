"""Sessions at their real size, summarised by `provider.compact`, on the simulated vendor."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

import warmwire as ww
from benchmarks.cost.sessions.plain import ABOVE, KEEP, SUMMARY, head_of
from benchmarks.cost.sessions.replay import FOR_EVER, TOOLS, Setup, catalog_for
from benchmarks.cost.sessions.traces import Trace, Turn
from benchmarks.cost.sessions.vendor import is_refresh
from benchmarks.cost.sessions.virtual_time import LoopClock, VirtualLoop
from benchmarks.cost.workloads import MODEL
from warmwire import testing
from warmwire.adapters.simulator import ScriptedReply
from warmwire.adapters.simulator.prompt import BYTES_PER_TOKEN
from warmwire.ports.transport import HttpRequest, HttpResponse

_SESSION = "replay"
# What a trace does not show turn by turn, such as a resumed history, is made of turns of this size.
_UNSEEN_TURN = 2000
# What the simulated vendor counts beside the text: for the tool, and for a call and its id.
_TOOL_TOKENS, _CALL_TOKENS = 30, 5


class WholeBill(NamedTuple):
    """One session's dollars, output included."""

    dollars: float
    summaries: int


def replay_in_full(traces: Sequence[Trace], setup: Setup, *, summarise: bool) -> list[WholeBill]:
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return [runner.run(_converse(trace, setup, summarise)) for trace in traces]


async def _converse(trace: Trace, setup: Setup, summarise: bool) -> WholeBill:
    clock = LoopClock()
    vendor, history, summaries = _Vendor(clock), _Conversation(head_of(trace)), 0
    start, catalog = clock.now() - trace.turns[0].at, catalog_for(setup)

    def request() -> ww.Request:
        return ww.Request(
            history.messages,
            system=history.system,
            tools=TOOLS,
            max_tokens=64_000,
            cache=setup.cache,
            keep_warm=setup.keep_warm,
            session_id=_SESSION,
        )

    async with testing.connect(transport=vendor, clock=clock, catalog=catalog) as client:
        provider = client.provider(f"anthropic/{MODEL}")
        for number, (turn, ending) in enumerate(zip(trace.turns, trace.endings, strict=True)):
            await clock.sleep(start + turn.at - clock.now())
            history.advance(number, turn)
            vendor.reply = _text(f"summary {number}", SUMMARY)
            if summarise and (summary := await provider.compact(request(), above=ABOVE, keep=KEEP)):
                history.messages.append(summary)
                summaries += 1
            calls = [ww.ToolCall("toolu_1", "run", {})] if ending == "tool_use" else []
            vendor.reply = [_text("reply", turn.output - 2 * len(calls)), *calls]
            await provider.execute(request())
        if setup.signals_end:
            await client.sessions.end(_SESSION)
        await clock.sleep(FOR_EVER)
        return WholeBill(float((await client.sessions.summary(_SESSION)).cost or 0), summaries)


def _text(name: str, tokens: int) -> str:
    size = int(max(tokens, 1) * BYTES_PER_TOKEN)
    return f"{name} "[:size].ljust(size, "x")


class _Vendor:
    """The simulated vendor, which answers with the `reply` of the moment and keeps no requests."""

    def __init__(self, clock: LoopClock) -> None:
        self.reply: ScriptedReply = ""
        self._simulated = testing.SimulatedVendor(clock=clock)

    def send(self, request: HttpRequest) -> AbstractAsyncContextManager[HttpResponse]:
        self._simulated.requests.clear()
        if not is_refresh(request):
            self._simulated.script(self.reply)
        return self._simulated.send(request)


class _Length(NamedTuple):
    """How long the real prompt was after some turn, and how many messages that takes."""

    tokens: int
    messages: int


class _Conversation:
    """Text as long as the real prompts. All after a place where they stopped matching is new."""

    def __init__(self, head: int) -> None:
        self.system = ""
        self.messages: list[ww.Message] = []
        self._head = head
        self._lengths: list[_Length] = []

    def advance(self, number: int, turn: Turn) -> None:
        lengths, shared = self._lengths, min(turn.shared, turn.prompt)
        appends = bool(lengths) and lengths[-1].tokens <= shared
        if not appends:
            self._cut_back(number, shared, turn.prompt)
        while (end := lengths[-1].tokens) < turn.prompt:
            size = turn.prompt - end if appends else min(turn.prompt - end, _UNSEEN_TURN)
            self._add(f"{number:04}_{len(lengths):04}", size, turn.previous_ending == "tool_use")
            lengths.append(_Length(end + size, len(self.messages)))

    def _cut_back(self, number: int, shared: int, prompt: int) -> None:
        lengths = self._lengths
        while lengths and lengths[-1].tokens > min(shared, prompt - 1):
            lengths.pop()
        if not lengths:
            head = min(self._head, prompt - 1)
            self.system = _text(f"system {number}", head - _TOOL_TOKENS)
            lengths.append(_Length(head, 0))
        kept = lengths[-1].messages
        summaries = [m for m in self.messages[kept:] if isinstance(m, ww.Summary)]
        self.messages[kept:] = [each for each in summaries if (each.covers or 0) <= kept][-1:]

    def _add(self, name: str, tokens: int, after_a_call: bool) -> None:
        if not self.messages:
            self.messages.append(ww.User(_text(name, tokens)))
        elif after_a_call:
            call = ww.ToolCall(f"call_{name}", "run", {})
            result = ww.ToolResult(call.id, _text(name, tokens - _CALL_TOKENS))
            self.messages += [ww.Assistant([call]), result]
        else:
            self.messages += [ww.Assistant("OK"), ww.User(_text(name, tokens - 1))]
