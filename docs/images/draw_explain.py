"""Draws the output of `warmwire explain` on a HAR file of a simulated agent."""

import asyncio
import random
import tempfile
from pathlib import Path

from rich.text import Text

import warmwire as ww
from docs.images.terminal import draw, output_of
from tests.logs import Proxy, save_har
from warmwire import testing

PICTURE = Path(__file__).with_name("explain.svg")
COLUMNS, TURNS = 80, 48
PAUSES = {17: 540, 40: 720}  # Seconds before these turns.
TURN_OF_THE_EDIT = 29
SYSTEM = "You are a careful coding agent.\nGit branch: {}\n" + "Read before you judge. " * 2000
READ = ww.Tool("read", "Read a file.", {"type": "object"})


async def simulated_log(path: Path) -> Path:
    vendor = testing.SimulatedVendor([ww.ToolCall(f"call_{n}", "read", {}) for n in range(TURNS)])
    proxy, sizes, history = Proxy(vendor), random.Random(1), [ww.User("Find the rounding bug.")]
    async with testing.connect(transport=proxy, clock=vendor.clock) as client:
        for turn in range(1, TURNS + 1):
            vendor.clock.advance(PAUSES.get(turn, 20))
            system = SYSTEM.format("main" if turn < TURN_OF_THE_EDIT else "fix-rounding")
            result = await client.provider().execute(
                ww.Request(history, system=system, tools=[READ])
            )
            source = "total = round(total, 2)\n" * sizes.randrange(600)
            history += [
                result.message,
                ww.ToolResult(result.tool_calls[0].id, f"# {turn}\n{source}"),
            ]
    return save_har(path, proxy.entries)


def draw_report(picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = asyncio.run(simulated_log(Path(folder, "simulated.har")))
        lines = [Text(f"$ warmwire explain {log.name}"), *output_of("explain", str(log))]
    draw(lines, COLUMNS, picture)


if __name__ == "__main__":
    draw_report(PICTURE)
