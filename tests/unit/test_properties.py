"""Seeded properties. The simulated vendor, which shares no code with the encoders, is the judge."""

import copy
import json
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import warmwire as ww
from tests.marks import quick_first
from tests.traffic import (
    PDF,
    PNG,
    READ,
    VENDORS,
    Canned,
    chunks_from,
    find,
    once,
    outcome,
    prepared,
    stream_of,
)
from warmwire import testing

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)

texts = st.sampled_from(["", " \n", "a\ud800", "\udc00😀"]) | st.text(max_size=8)
ids = st.sampled_from(["a", "b", "", "x|y", "z" * 80, "\ud800"])
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
states = st.none() | st.dictionaries(st.just("signature"), texts)
inputs = texts | st.lists(texts | st.sampled_from([PNG, PDF]), max_size=3)
reply_parts = st.one_of(
    texts,
    st.builds(ww.Thinking, texts, state=states),
    st.builds(ww.ToolCall, ids, st.sampled_from(["read", "no such"]), values, state=states),
    st.builds(ww.Opaque, st.just({"type": "novel"})),
)
messages = st.one_of(
    st.builds(ww.User, inputs),
    st.builds(
        ww.Assistant, texts | st.lists(reply_parts, max_size=4), provider=st.just("elsewhere")
    ),
    st.builds(ww.ToolResult, ids, inputs, is_error=st.booleans()),
    st.builds(ww.System, texts),
)
histories = st.lists(messages, max_size=8).map(lambda history: [*history, ww.User("Go on")])

SEES_ALL = {"supports_images": True, "supports_pdfs": True}
SETTINGS = {
    "openai": {"models": {"gpt-5.6": SEES_ALL}},
    "deepseek": {"models": {"deepseek-v4-flash": SEES_ALL}},
}


@pytest.mark.parametrize(
    "spec", quick_first(["anthropic", "openai", "openai/gpt-5.6", "deepseek", "openrouter"])
)
@seeded
@given(history=histories)
async def test_any_history_is_accepted_and_left_alone(spec, history):
    before = copy.deepcopy(history)
    async with testing.connect(once(vendors=SETTINGS)) as client:
        result = await client.provider(spec).execute(ww.Request(history, tools=[READ], system="S"))
    assert result.text == "OK"
    assert history == before


@pytest.mark.parametrize(
    ("vendor", "turns", "parts", "call", "result", "id_key"),
    [
        ("gemini", "contents", "parts", "functionCall", "functionResponse", "id"),
        ("bedrock", "messages", "content", "toolUse", "toolResult", "toolUseId"),
    ],
)
@seeded
@given(history=histories)
@pytest.mark.long
async def test_any_history_obeys_the_rules_that_the_simulator_does_not_know(
    vendor, turns, parts, call, result, id_key, history
):
    body = json.loads((await prepared(vendor, history, tools=[READ])).body)

    def ids_in(turn, kind):
        return [part[kind][id_key] for part in turn[parts] if kind in part]

    assert body[turns][0]["role"] == body[turns][-1]["role"] == "user"
    assert all(turn[parts] for turn in body[turns])
    for earlier, later in pairwise([{parts: [], "role": ""}, *body[turns]]):
        assert ids_in(earlier, call) == ids_in(later, result)
        assert vendor == "gemini" or earlier["role"] != later["role"]
    every_id = [i for turn in body[turns] for i in ids_in(turn, call)]
    assert len(set(every_id)) == len(every_id)
    assert all(
        part["text"].strip() for turn in body[turns] for part in turn[parts] if "text" in part
    )
    assert len(find(body, "cachePoint")) <= 4


@pytest.mark.parametrize("vendor", quick_first(VENDORS))
@seeded
@given(history=histories, more=histories)
async def test_appending_keeps_the_bytes_already_sent(vendor, history, more):
    options = {"tools": [READ], "cache": "off", "settings": once(vendors=SETTINGS)}
    earlier, later = [
        (await prepared(vendor, h, **options)).body for h in (history, history + more)
    ]
    # Only the brackets that close the last message and the body may give way.
    assert later.startswith(earlier.rstrip(b"]}"))


@seeded
@given(history=histories)
def test_dump_then_load_is_the_identity(history):
    assert ww.load_messages(ww.dump_messages(history).encode().decode()) == history


@pytest.mark.parametrize("vendor", quick_first(VENDORS))
@seeded
@given(text=st.text(max_size=20), data=st.data())
async def test_any_split_decodes_the_same_and_any_cut_is_an_error(vendor, text, data):
    body = stream_of(vendor, text, thinking=text, args=['{"p":', json.dumps(text), "}"])
    places = st.integers(0, len(body) - 1)
    whole = await chunks_from(vendor, Canned(body))
    assert whole[-1].result.tool_calls[0].args == {"p": text}
    assert await chunks_from(vendor, Canned(body, cuts=data.draw(st.lists(places)))) == whole
    assert isinstance(await outcome(vendor, Canned(body[: data.draw(places)])), ww.TruncatedError)


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("vendor", quick_first(vendor for vendor in VENDORS if vendor != "bedrock"))
@settings(seeded, max_examples=150)
@given(junk=values, data=st.data())
@pytest.mark.long
async def test_junk_in_any_field_gives_a_result_or_a_typed_error(vendor, junk, data):
    body = stream_of(vendor, "So", thinking="Hm", args=["{}"])
    texts = [block.removeprefix(b"data: ") for block in body.split(b"\n\n")[:-1]]
    events = [json.loads(text) for text in texts if text != b"[DONE]"]
    *steps, last = data.draw(st.sampled_from(list(paths_in(events))[1:]))
    holder = events
    for step in steps:
        holder = holder[step]
    holder[last] = junk
    damaged = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    ending = await outcome(vendor, Canned(damaged.encode()), ww.Request("Hi", session_id="s"))
    if not isinstance(ending, ww.ProviderError):
        assert (await prepared(vendor, [ww.User("Hi"), ending.message, ww.User("More")])).body
