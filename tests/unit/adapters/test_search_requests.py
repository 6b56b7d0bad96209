"""Requests that offer a web search, and histories in which the vendor paused one."""

import json

import pytest

import warmwire as ww
from tests.traffic import READ, find
from tests.wire import encoded, roles

SEARCH, HI, MORE = ww.WebSearch(max_uses=3), ww.User("Hi"), ww.User("More")
STARTED = ww.Opaque({"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}})
FOUND = ww.Opaque({"type": "web_search_tool_result", "tool_use_id": "s1", "content": []})
THOUGHT = ww.Thinking("Hm", state={"signature": "c2ln"})


def claude_said(*parts):
    return ww.Assistant(parts, provider="anthropic", dialect="anthropic-messages")


def body(spec, messages="Hi", tools=(SEARCH,), **options):
    return json.loads(encoded(spec, messages, tools=tools, **options).body)


def test_each_dialect_writes_its_own_search_tool():
    claude = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}
    assert body("anthropic")["tools"] == [claude]
    gpt = body("openai")
    assert (gpt["tools"], gpt["max_tool_calls"]) == ([{"type": "web_search"}], 3)
    gemini = encoded("gemini", tools=[SEARCH])
    assert json.loads(gemini.body)["tools"] == [{"googleSearch": {}}]
    assert b"toolConfig" not in gemini.body and "max_uses" in gemini.repairs[0].detail


def test_only_the_gemini_api_is_asked_to_show_searches_beside_functions():
    config = body("gemini", tools=[SEARCH, READ])["toolConfig"]
    assert config == {"includeServerSideToolInvocations": True}
    assert "toolConfig" not in body("vertex", tools=[SEARCH, READ])


@pytest.mark.parametrize(
    "spec", ["bedrock", "deepseek", "minimax", "openrouter", "azure/x", "gemini/gemini-2.5-pro"]
)
def test_a_search_that_is_not_on_offer_is_refused_by_name(spec):
    with pytest.raises(ww.InvalidRequestError, match="WebSearch"):
        body(spec, tools=[SEARCH, READ])


@pytest.mark.parametrize(
    "after",
    [[], [claude_said(FOUND)], [ww.System("Noon.")], [ww.ToolChange([READ])]],
)
def test_a_paused_turn_stays_last(after):
    sent = body("anthropic", [HI, claude_said("Looking", STARTED), *after])
    assert roles(sent).count("user") == 1 and find(sent["messages"], "input") == [STARTED.state]


def test_a_paused_turn_goes_on_with_the_same_tools():
    paused = [HI, claude_said(STARTED)]
    history = [*paused, ww.ToolChange([READ])]
    assert body("anthropic", history)["tools"] == body("anthropic", paused)["tools"]
    later = body("anthropic", [*history, claude_said(FOUND, "Done"), MORE])
    assert READ.name in [tool["name"] for tool in later["tools"]]


def test_an_instruction_waits_for_the_end_of_a_paused_turn():
    history = [HI, claude_said(STARTED), ww.System("Noon.")]
    assert [repair.kind for repair in encoded("anthropic", history).repairs] == ["delayed"]
    sent = body("anthropic", [*history, claude_said(FOUND, "Done"), MORE])
    assert roles(sent) == "user assistant assistant user user" and "Noon." in json.dumps(sent)


@pytest.mark.parametrize(
    ("paused", "kept"),
    [
        (["Looking", STARTED], ["text"]),
        ([THOUGHT, STARTED], []),
        ([THOUGHT, STARTED, THOUGHT, "So"], ["thinking", "text"]),
    ],
)
@pytest.mark.parametrize("after", [[MORE], [ww.Assistant("From a fallback"), MORE]])
def test_a_search_that_nobody_went_on_with_is_dropped(paused, kept, after):
    sent = encoded("anthropic", [HI, claude_said(*paused), *after], tools=[SEARCH])
    replies = [m for m in json.loads(sent.body)["messages"] if m["role"] == "assistant"]
    blocks = [block["type"] for reply in replies for block in reply["content"]]
    assert blocks == kept + ["text"] * (len(after) - 1)
    assert ("open_search", "messages[1]") in [(r.kind, r.path) for r in sent.repairs]


def test_a_recorded_paused_turn_goes_back_as_the_vendor_accepted_it(shared):
    path = shared / "feature-recordings/web-search/pause-turn-web-search-vcr.json"
    accepted = json.loads(path.read_text())["exchanges"][1]["request"]["messages"]
    paused = claude_said(*map(ww.Opaque, accepted[1]["content"]))
    sent = body("anthropic", [ww.User(accepted[0]["content"][0]["text"]), paused], cache="off")
    assert sent["messages"] == accepted
