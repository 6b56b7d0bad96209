import copy
import json

import pytest

import warmwire as ww
from tests.traffic import (
    BASH,
    LONG,
    PDF,
    PNG,
    READ,
    Canned,
    Tape,
    body_of,
    find,
    outcome,
    prepared,
    stream_of,
)
from warmwire import testing

TALK = [
    ww.User("one"),
    ww.Assistant("two"),
    ww.User("three"),
    ww.Assistant("four"),
    ww.User("five"),
]
FLAVOURS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")


def markers_in(body):
    return [(name, holder[name]) for name in FLAVOURS for holder in find(body, name)]


@pytest.mark.parametrize(
    ("spec", "flavour", "tools", "long"),
    [
        ("anthropic", "cache_control", True, "1h"),
        ("minimax", "cache_control", True, None),
        ("zai", "cache_control", True, None),
        ("openrouter", "cache_control", True, "1h"),
        ("alibaba", "cache_control", False, None),
        ("bedrock", "cachePoint", True, "1h"),
        ("openai/gpt-5.6", "prompt_cache_breakpoint", False, None),
    ],
)
async def test_each_host_gets_the_anchors_in_its_own_flavour(spec, flavour, tools, long):
    options = {"messages": TALK, "system": "Be brief.", "tools": [READ, BASH]}
    short = await prepared(spec, **options)
    assert short.markers == ("tools[read]", "system[0]", "messages[2]", "messages[4]")[not tools :]
    assert [name for name, _ in markers_in(json.loads(short.body))] == [flavour] * (3 + tools)
    assert b"ttl" not in short.body
    body = await body_of(spec, settings=ww.Settings(cache_ttl="1h"), **options)
    assert {marker.get("ttl") for _, marker in markers_in(body)} == {long}
    assert not markers_in(await body_of(spec, cache="off", **options))


@pytest.mark.parametrize("spec", ["openai", "deepseek", "gemini", "groq", "bedrock/meta.llama3"])
async def test_a_host_without_markers_gets_none_and_one_system_text(spec):
    sent = await prepared(spec, TALK, system=["One.", ww.SystemBlock("Two.")], cache="long")
    assert not markers_in(json.loads(sent.body)) and not sent.markers
    assert b"One.\\n\\nTwo." in sent.body


async def test_a_gateway_opts_into_markers_with_one_setting():
    host = {"dialect": "openai-chat", "base_url": "http://127.0.0.1:1/v1"}
    for extra, expected in (({}, 0), ({"markers": True}, 2)):
        body = await body_of("gw/m", TALK, settings=ww.Settings(vendors={"gw": host | extra}))
        assert len(markers_in(body)) == expected


async def test_the_session_routes_the_cache():
    assert (await body_of("openai", session_id="s"))["prompt_cache_key"] == "s"
    assert (await body_of("openrouter", session_id="s"))["session_id"] == "s"
    keys = {(await body_of("openai", session_id="x" * 99 + c))["prompt_cache_key"] for c in "ab"}
    assert [len(key) for key in keys] == [64, 64]
    body = await body_of("openai/gpt-5.6", cache="long")
    assert body["prompt_cache_options"] == {"mode": "explicit", "ttl": "12h"}


@pytest.mark.parametrize("spec", ["anthropic", "openrouter", "alibaba", "bedrock", "openai/gpt-6"])
@pytest.mark.parametrize("extra", [{}, {"cache_control": {"type": "ephemeral"}}])
async def test_markers_stay_within_the_budget_and_the_anchors_win(spec, extra):
    history = [*TALK[:4], ww.User(list("abcdef"))]
    before = copy.deepcopy(history)
    system = [ww.SystemBlock(text, cache=True) for text in "xyz"]
    sent = await prepared(spec, history, system=system, tools=[READ, BASH], extra_body=extra)
    assert len(markers_in(json.loads(sent.body))) == 4
    assert sent.markers[-2:] == ("messages[2]", "messages[4]")
    assert history == before


@pytest.mark.parametrize("spec", ["anthropic", "openrouter"])
async def test_the_marker_moves_back_from_an_empty_block(spec):
    (block,) = (await body_of(spec, [ww.User([PNG, ""])]))["messages"][0]["content"]
    assert block["type"].startswith("image") and "cache_control" in block


async def test_a_closing_document_is_cached_though_no_cache_point_may_follow_it():
    content = (await body_of("bedrock", [ww.User(["Read this", PDF])]))["messages"][0]["content"]
    assert [next(iter(block)) for block in content] == ["text", "document", "text", "cachePoint"]


async def test_thinking_is_never_marked():
    reply = await outcome("anthropic", Canned(stream_of("anthropic", "So", thinking="Hm")))
    body = await body_of("anthropic", [ww.User("Hi"), reply.message, ww.User("More")])
    assert {holder["type"] for holder in find(body, "cache_control")} == {"text"}


class MarksTheLastTwoMessages:
    def __init__(self, vendor):
        self.vendor = vendor

    def send(self, request):
        body = json.loads(request.body)
        for holder in find(body, "cache_control"):
            del holder["cache_control"]
        for message in body["messages"][-2:]:
            message["content"][-1]["cache_control"] = {"type": "ephemeral"}
        changed = ww.HttpRequest(
            request.url, headers=request.headers, body=json.dumps(body).encode()
        )
        return self.vendor.send(changed)


async def two_turns_around_a_wide_reply(wrap):
    pairs = [(f"Step {n}.", ww.ToolCall(f"t{n}", "read", {"path": str(n)})) for n in range(15)]
    vendor = testing.SimulatedVendor([[part for pair in pairs for part in pair]])
    async with testing.connect(transport=wrap(vendor)) as client:
        history = [ww.User(LONG)]
        first = await client.provider().execute(ww.Request(history, tools=[READ]))
        history += [first.message, *(ww.ToolResult(call.id, "ok") for call in first.tool_calls)]
        second = await client.provider().execute(ww.Request(history, tools=[READ]))
    return first.usage.cache_write_input_tokens, second.usage.cache_read_input_tokens


async def test_the_read_anchor_survives_a_turn_wider_than_the_lookback():
    written, read = await two_turns_around_a_wide_reply(lambda vendor: vendor)
    assert read == written > 1000
    written, read = await two_turns_around_a_wide_reply(MarksTheLastTwoMessages)
    assert written > 1000 and read == 0


@pytest.mark.parametrize("stream", [False, True])
async def test_prepare_gives_the_exact_body_and_sends_nothing(stream):
    tape = Tape(Canned(stream_of("anthropic", "Hi"), headers={"content-type": "text/event-stream"}))
    async with testing.connect(transport=tape) as client:
        provider, request = client.provider(), ww.Request(TALK, system=LONG)
        expected = await provider.prepare(request, stream=stream)
        assert not tape.requests
        await (provider.stream(request).collect() if stream else provider.execute(request))
    assert tape.requests[0].body == expected.body


async def test_the_cache_is_found_again_after_many_turns_with_a_fallback():
    history = [ww.User("Start")]
    async with testing.connect(transport=testing.SimulatedVendor()) as client:
        for spec in ["anthropic"] * 2 + ["openai"] * 15 + ["anthropic"]:
            request = ww.Request(history, system=LONG, session_id="s")
            result = await client.provider(spec).execute(request)
            history += [result.message, ww.User(f"More {len(history)}. " * 80)]
    assert result.cache.status == "hit"
