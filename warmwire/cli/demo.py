import asyncio
from datetime import UTC, datetime

import warmwire as ww
from warmwire.cli.display import TURN_COLUMNS, explain_miss, money, print_table, say, turn_row

_FILES = ("app", "routes", "models", "auth", "billing", "search", "export", "jobs", "tests")
_SYSTEM = "You are a careful coding agent.\n" + "Read a file before you judge it. " * 400
_READ = ww.Tool(
    "read_file", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}
)
_TURN_OF_THE_SLIP = 6


def demo() -> None:
    """Watch the cache work, break and get explained. Needs no key and no network."""
    results, summary = asyncio.run(_run_agent())
    say("An agent's tool loop against a SIMULATED vendor. Token counts are estimates.", "bold")
    say(f"On turn {_TURN_OF_THE_SLIP}, a timestamp slips into the system prompt.")
    print_table(TURN_COLUMNS, (turn_row(n, result) for n, result in enumerate(results, start=1)))
    for number, result in enumerate(results, start=1):
        if result.cache.status == "miss":
            explain_miss(number, result.cache)
    assert summary.cost is not None and summary.saved is not None
    say(
        f"\nSimulated cost: {money(summary.cost)} with caching, "
        f"{money(summary.cost + summary.saved)} without caching.",
        "bold",
    )


async def _run_agent() -> tuple[list[ww.Result], ww.SessionSummary]:
    calls = [ww.ToolCall(f"call_{name}", "read_file", {"path": f"{name}.py"}) for name in _FILES]
    # The other commands start sooner without the simulator.
    from warmwire import testing

    vendor = testing.SimulatedVendor([*calls, "The bug is in billing.py."])
    history: list[ww.Message] = [ww.User("Find the rounding bug.")]
    results: list[ww.Result] = []
    system = _SYSTEM
    async with testing.connect(transport=vendor) as client:
        provider = client.provider("anthropic/claude-sonnet-5")
        while not results or results[-1].tool_calls:
            if len(results) + 1 == _TURN_OF_THE_SLIP:
                system = system.replace("\n", f"\nTime: {datetime.now(UTC):%H:%M:%S}. ", 1)
            request = ww.Request(history, system=system, tools=[_READ], session_id="demo")
            results.append(result := await provider.stream(request).collect())
            history.append(result.message)
            history += [
                ww.ToolResult(call.id, _read(call.args["path"])) for call in result.tool_calls
            ]
        return results, await client.sessions.summary("demo")


def _read(path: str) -> str:
    return "".join(f"def step_{n}(order):  # {path}\n    return order\n" for n in range(120))
