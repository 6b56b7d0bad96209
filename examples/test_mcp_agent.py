import pytest

import warmwire as ww
from warmwire import testing

# The server's tools change after the first call and after the third.
SCRIPT = [
    ww.ToolCall("a", "open_basket", {}),
    ww.ToolCall("b", "add_item", {"name": "tea-7"}),
    ww.ToolCall("c", "check_out", {}),
    ww.ToolCall("d", "track_order", {}),
    "It comes on Friday.",
]


@pytest.mark.long
@pytest.mark.parametrize(
    "spec", ["anthropic/claude-sonnet-5", "anthropic/claude-opus-5", "openai/gpt-5.6"]
)
async def test_the_cache_is_kept_while_the_servers_tools_change_twice(spec):
    # Here, because they take seconds to import.
    import mcp
    from mcp_agent import SERVER, run_agent

    vendor = testing.SimulatedVendor(SCRIPT)
    async with testing.connect(transport=vendor) as client, mcp.Client(SERVER) as server:
        results = await run_agent(client.provider(spec), server, "Order tea-7.")
    assert [result.cache.status for result in results] == ["first", "hit", "hit", "hit", "hit"]
    reads = [result.usage.cache_read_input_tokens for result in results]
    assert reads == sorted(reads) and reads[1] > 0.99 * results[0].usage.input_tokens
    last = vendor.requests[-1].body
    assert b"Say where the order is" in last and b"due on Friday: tea-7" in last
