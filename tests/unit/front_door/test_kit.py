import pytest

import warmwire as ww
from tests.traffic import READ
from warmwire import testing

TALK = [ww.User("one"), ww.Assistant("two"), ww.User("three")]


def test_a_moved_prefix_fails_with_its_place_and_its_text():
    requests = [ww.Request(TALK[:1], system="At 10:00"), ww.Request(TALK, system="At 10:05")]
    with pytest.raises(
        AssertionError, match=r"(?s)requests 1 and 2, at system\[0\], offset 7.*10:05"
    ):
        testing.assert_prefix_stable(requests)


@pytest.mark.parametrize(
    ("later", "named"),
    [
        (ww.Request(TALK, tools=[READ]), r"tools\[read\] came or went"),
        (ww.Request(TALK, model="other"), "became other"),
        (ww.Request("new"), r"messages\[0\]"),
        (ww.Request(TALK, session_id="other"), "nothing to compare"),
    ],
)
def test_other_moves_fail_and_so_does_having_nothing_to_compare(later, named):
    with pytest.raises(AssertionError, match=named):
        testing.assert_prefix_stable([ww.Request(TALK[:1]), later])


def test_appending_passes_and_sessions_are_kept_apart():
    requests = [ww.Request(TALK[:1]), ww.Request("aside", session_id="side"), ww.Request(TALK)]
    assert testing.assert_prefix_stable(requests, spec="openai") is None


async def test_the_fake_provider_says_when_its_script_has_run_out():
    with pytest.raises(AssertionError, match="no reply for request 1"):
        await testing.FakeProvider().execute(ww.Request("Hi"))


async def test_a_schema_that_is_edited_in_place_is_caught():
    tool, provider = (
        ww.Tool("pick", "", {"properties": {"n": {"enum": []}}}),
        testing.FakeProvider("a"),
    )
    provider.script("b")
    for number in range(2):
        tool.parameters["properties"]["n"]["enum"].append(number)
        await provider.execute(ww.Request("Hi", tools=[tool]))
    with pytest.raises(AssertionError, match=r"tools\[pick\].parameters"):
        testing.assert_prefix_stable(provider.requests)
