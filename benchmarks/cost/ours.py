"""warmwire's agent loop, on the fake clock."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import warmwire as ww
from benchmarks.cost.bill import Sent
from benchmarks.cost.contenders import Ours
from benchmarks.cost.workloads import MAX_TOKENS, MODEL, Conversation, Turn
from warmwire import testing
from warmwire.ports.transport import HttpRequest, HttpResponse

# Dollars a pause: high enough that keep-warm's own break-even rule is what stops it.
_BUDGET = 1


class _NotingVendor(testing.SimulatedVendor):
    def __init__(self) -> None:
        super().__init__(clock=testing.FakeClock(now=0))
        self.sent: list[Sent] = []

    @asynccontextmanager
    async def send(self, request: HttpRequest) -> AsyncIterator[HttpResponse]:
        self.sent.append(Sent(self.clock.now(), request.body))
        async with super().send(request) as response:
            yield response


async def converse(options: Ours, conversation: Conversation) -> list[Sent]:
    """Everything that warmwire sends, refreshes included."""
    vendor = _NotingVendor()
    opening = offered = _tools(conversation.turns[0])
    announces = options.tool_changes and any(_tools(t) != opening for t in conversation.turns)
    history: list[ww.Message] = [ww.ToolChange()] if announces else []
    async with testing.connect(transport=vendor) as client:
        provider = client.provider(f"anthropic/{MODEL}")
        for turn in conversation.turns:
            if turn.compacted:
                history = []
                await client.sessions.compacted("benchmark")
            if turn.prompt:
                history.append(ww.User(turn.prompt))
            if announces and (change := ww.ToolChange.between(offered, _tools(turn))):
                history.append(change)
            offered = _tools(turn)
            request = ww.Request(
                tuple(history),
                system=conversation.system,
                tools=opening if announces else offered,
                max_tokens=MAX_TOKENS,
                cache=options.cache,
                keep_warm=options.keep_warm == "setting",
                session_id="benchmark",
            )
            vendor.script([turn.text, *(ww.ToolCall(c.id, c.name, c.args) for c in turn.calls)])
            history.append((await provider.execute(request)).message)
            history += [ww.ToolResult(call.id, call.result) for call in turn.calls]
            if turn is not conversation.turns[-1]:
                # An application cannot tell which gap will be long, so it covers them all.
                warm = options.keep_warm == "block"
                async with provider.keep_warm(request, budget=_BUDGET) if warm else nullcontext():
                    await vendor.clock.sleep(turn.gap)
    return vendor.sent


def _tools(turn: Turn) -> list[ww.Tool]:
    return [ww.Tool(tool.name, tool.description, tool.schema) for tool in turn.tools]
