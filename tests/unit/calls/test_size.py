"""A request's size before it is sent."""

import json

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import Tape, as_json
from warmwire import convert, testing


async def test_the_estimate_follows_the_last_real_count():
    async with agent() as a:
        await a.turn()
        assert (
            await a.provider.prepare(a.sent)
        ).estimated_input_tokens == a.result.usage.input_tokens
        prepared = await a.provider.prepare(a.request(max_tokens=1000))
        await a.turn()
    assert prepared.estimated_input_tokens == pytest.approx(a.result.usage.input_tokens, rel=0.05)
    assert prepared.input_budget == 999_000


async def test_an_image_is_not_counted_by_its_bytes():
    photo = ww.Image(b"\x89PNG\r\n\x1a\n" + bytes(3_000_000), "image/png")
    async with testing.connect() as client:
        for vendor in ("anthropic", "openai", "gemini", "bedrock", "mistral"):
            prepared = await client.provider(vendor).prepare(ww.Request([ww.User([photo])]))
            assert 1000 < prepared.estimated_input_tokens < 2000


def logged_turns(shared):
    for line in (shared / "logs" / "claude-trace.jsonl").read_text().splitlines():
        exchange = json.loads(line)
        body = exchange["request"]["body"]
        if "sonnet" in body["model"]:
            events = exchange["response"]["body_raw"].splitlines()
            start = next(json.loads(e[6:]) for e in events if '"message_start"' in e)
            tools = [ww.Tool(t["name"], t["description"], t["input_schema"]) for t in body["tools"]]
            system = [block["text"] for block in body["system"]]
            messages = convert.from_anthropic(body["messages"])
            yield ww.Request(messages, system=system, tools=tools, session_id="s"), start["message"]


async def test_the_estimate_is_within_a_tenth_on_a_real_session(shared):
    tape, errors = Tape(), []
    async with testing.connect(transport=tape) as client:
        provider = client.provider("anthropic/claude-sonnet-5")
        for request, reply in logged_turns(shared):
            estimate = (await provider.prepare(request)).estimated_input_tokens
            tape.responses = [as_json(reply)]
            errors.append(estimate / (await provider.execute(request)).usage.input_tokens - 1)
    print([round(error, 3) for error in errors])
    assert len(errors) == 17 and max(map(abs, errors[1:])) < 0.1


@pytest.mark.parametrize(
    ("vendor", "answer", "path"),
    [
        ("anthropic", {"input_tokens": 12}, "/messages/count_tokens"),
        ("openai", {"input_tokens": 12}, "/responses/input_tokens"),
        ("gemini", {"totalTokens": 12}, ":countTokens"),
        ("bedrock", {"inputTokens": 12}, "/count-tokens"),
    ],
)
async def test_counting_asks_the_vendor_under_the_usual_retries_and_bills_nothing(
    vendor, answer, path
):
    tape, events = Tape(as_json({}, 529), as_json(answer)), testing.EventLog()
    async with testing.connect(transport=tape, events=events) as client:
        assert await client.provider(vendor).count_tokens(ww.Request("Hi", session_id="s")) == 12
        assert (await client.sessions.summary("s")).calls == 0
    assert [request.url.endswith(path) for request in tape.requests] == [True, True]
    assert tape.requests[0].timeouts.header == 300 and not events.of(ww.CallFinished)


async def test_counting_gives_none_where_it_is_not_offered_and_raises_a_refusal():
    tape = Tape(as_json({"error": {"message": "No such model"}}, 404))
    async with testing.connect(transport=tape) as client:
        assert await client.provider("deepseek").count_tokens(ww.Request("Hi")) is None
        with pytest.raises(ww.NotFoundError, match="No such model"):
            await client.provider("anthropic", fallback=["openai"]).count_tokens(ww.Request("Hi"))
    assert len(tape.requests) == 1


async def test_a_model_that_its_host_cannot_count_has_no_count():
    refusal = as_json({"message": "The provided model doesn't support counting tokens."}, 400)
    async with testing.connect(transport=Tape(refusal)) as client:
        assert await client.provider("bedrock").count_tokens(ww.Request("Hi")) is None
