from tool_loop import report_weather

import warmwire as ww
from warmwire.testing import FakeProvider, assert_prefix_stable


async def test_the_agent_never_moves_its_prefix():
    provider = FakeProvider([ww.ToolCall(id, "get_weather", {"city": "Oslo"}) for id in "abc"])
    await report_weather(provider)
    assert_prefix_stable(provider.requests)
