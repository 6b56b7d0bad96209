from tool_loop import MOST_PAUSES, take_turn

import warmwire as ww
from warmwire.testing import FakeProvider

PAUSED = ww.Result(ww.Assistant("Searching."), stop_reason="paused", provider="fake", model="m")


async def test_a_paused_turn_is_sent_back_as_it_is():
    provider = FakeProvider([PAUSED, "Snow."])
    result = await take_turn(provider, [ww.User("Oslo?")])
    assert result.text == "Snow."
    assert list(provider.requests[1].history) == [ww.User("Oslo?"), PAUSED.message]


async def test_a_turn_that_keeps_pausing_is_given_up():
    provider = FakeProvider([PAUSED] * 50)
    await take_turn(provider, [ww.User("Oslo?")])
    assert len(provider.requests) == MOST_PAUSES + 1
