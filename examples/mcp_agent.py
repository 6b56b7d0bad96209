"""An agent that keeps its cache while its MCP server's tools come and go. It needs `mcp`.

Tools open the prompt, so editing `Request.tools` would throw the whole cache away. Instead the
opening set stays as it is, and each difference goes into the history as a `ToolChange`.

python examples/mcp_agent.py anthropic/claude-sonnet-5
"""

import asyncio
import sys
from pathlib import Path

import mcp

import warmwire as ww

SERVER = mcp.StdioServerParameters(
    command=sys.executable, args=[str(Path(__file__).with_name("mcp_server.py"))]
)
# Long enough to be cached, as a real agent's prompt is. Vendors do not cache short ones.
SYSTEM = "You order from a shop for the user. Its items are:\n" + "\n".join(
    f"- tea-{number}: a tin of blend number {number}, at ${5 + number % 7}" for number in range(150)
)
MOST_TURNS = 20


async def list_tools(server: mcp.Client) -> list[ww.Tool]:
    listing = await server.list_tools(cache_mode="bypass")
    return [ww.Tool(t.name, t.description or "", t.input_schema) for t in listing.tools]


async def run_tool(server: mcp.Client, call: ww.ToolCall) -> ww.ToolResult:
    reply = await server.call_tool(call.name, call.args)
    text = "\n".join(block.text for block in reply.content if block.type == "text")
    return ww.ToolResult(call.id, text, is_error=reply.is_error)


async def run_agent(provider: ww.Provider, server: mcp.Client, task: str) -> list[ww.Result]:
    opening = offered = await list_tools(server)
    # An empty change says that tools will change, so that the first real one is no miss either.
    history: list[ww.Message] = [ww.ToolChange(), ww.User(task)]
    results = []
    for _ in range(MOST_TURNS):
        request = ww.Request(history, system=SYSTEM, tools=opening, session_id="shop")
        result = await provider.execute(request)
        print(result.text or [call.name for call in result.tool_calls], result.cache)
        results.append(result)
        history += [result.message, *[await run_tool(server, call) for call in result.tool_calls]]
        if not result.tool_calls and result.stop_reason != "paused":
            break
        listed = await list_tools(server)
        if change := ww.ToolChange.between(offered, listed):
            history.append(change)
        offered = listed
    return results


async def main(spec: str | None) -> None:
    async with ww.connect() as client, mcp.Client(SERVER) as server:
        await run_agent(client.provider(spec), server, "Order tea-7. When will it come?")
        print(await client.sessions.summary("shop"))


if __name__ == "__main__":
    try:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else None))
    except* (ww.ProviderError, ww.ConfigError) as errors:  # The MCP client raises them in groups.
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        sys.exit(str(error))
