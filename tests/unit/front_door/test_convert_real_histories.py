"""Speakers' names, images given by URL, and what LiteLLM adds to a reply."""

import json

import pytest

import warmwire as ww
from warmwire import convert, testing

CLAUDE, GPT, CHAT = "anthropic/claude-sonnet-5", "openai/gpt-5.5", "mistral/mistral-medium-latest"
URL = "https://example.com/cat.JPG?signature=s3cret"
HI = {"role": "user", "content": "Hi"}
NAMED = [
    {"role": "user", "content": "Hi", "name": "Ann"},
    {"role": "assistant", "content": "Hello", "name": "greeter"},
    {"role": "user", "content": "Bye", "name": "Bob"},
]
PICTURED = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": URL}}]}]


async def prepared(spec, history):
    async with testing.connect() as client:
        return await client.provider(spec).prepare(ww.Request(history))


@pytest.mark.parametrize("dicts", [NAMED, PICTURED])
def test_they_go_through_storage_and_back_out_as_they_came(dicts):
    stored = ww.dump_messages(convert.from_openai(dicts))
    assert convert.to_openai(ww.load_messages(stored)) == dicts


@pytest.mark.parametrize("spec", [CLAUDE, GPT, CHAT, "gemini/gemini-3.5-flash"])
async def test_the_model_sees_who_speaks_and_a_replys_name_is_reported_as_withheld(spec):
    sent = await prepared(spec, convert.from_openai(NAMED))
    assert b"[Ann]" in sent.body and b"[Bob]" in sent.body and b"greeter" not in sent.body
    assert [(repair.kind, repair.path) for repair in sent.repairs] == [("withheld", "messages[1]")]


def test_anthropics_format_gets_a_speaker_as_text_and_refuses_to_drop_a_replys_name():
    history = convert.from_openai(NAMED)
    with pytest.raises(ValueError, match=r"messages\[1\].*drop_foreign"):
        convert.to_anthropic(history)
    first = convert.to_anthropic(history, drop_foreign=True)[0]
    assert [block["text"] for block in first["content"]] == ["[Ann]", "Hi"]


def test_a_system_messages_name_joins_its_text():
    example = {"role": "system", "name": "example_user", "content": "Hi"}
    assert convert.from_openai([example]) == [ww.System("[example_user]\nHi")]


def test_an_image_url_is_one_part_in_every_format_and_is_not_shown():
    history = convert.from_openai(PICTURED)
    [image] = history[0].content
    assert (image.url, image.media_type, "s3cret" in repr(image)) == (URL, "image/jpeg", False)
    assert convert.from_anthropic(convert.to_anthropic(history)) == history
    item = {"role": "user", "content": [{"type": "input_image", "image_url": URL}]}
    assert convert.from_openai([item]) == history


@pytest.mark.parametrize("spec", [GPT, CHAT])
async def test_an_image_url_is_sent_as_it_is(spec):
    assert f'"{URL}"'.encode() in (await prepared(spec, convert.from_openai(PICTURED))).body


async def test_litellms_thinking_blocks_go_back_to_the_claude_that_signed_them():
    vendor = testing.SimulatedVendor([[ww.Thinking("Hm."), ww.ToolCall("t", "f", {})]])
    async with testing.connect(transport=vendor) as client:
        claude, tools = client.provider(CLAUDE), [ww.Tool("f", "", {"type": "object"})]
        first = await claude.execute(ww.Request("Hi", tools=tools, reasoning="low"))
        blocks = convert.to_anthropic([first.message])[0]["content"][:1]
        call = {"id": "t", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        reply = {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"index": 1, **call}],
            "function_call": None,
            "images": [],
            "reasoning_content": "Hm.",
            "thinking_blocks": blocks,
            "provider_specific_fields": {"citations": None, "thinking_blocks": blocks},
        }
        result = {"role": "tool", "tool_call_id": "t", "name": "f", "content": "4"}
        history = convert.from_openai([HI, reply, result], model=CLAUDE)
        assert history[1] == first.message
        await claude.execute(ww.Request(history, tools=tools, reasoning="low"))
    assert json.loads(vendor.requests[1].body)["messages"][1]["content"][0] == blocks[0]


async def test_a_vendors_other_fields_are_kept_and_reported_as_withheld():
    own = {"citations": [{"cited_text": "so"}]}
    dicts = [HI, {"role": "assistant", "content": "So.", "provider_specific_fields": own}, HI]
    history = convert.from_openai(dicts, model=CLAUDE)
    assert convert.to_openai(ww.load_messages(ww.dump_messages(history))) == dicts
    sent = await prepared(CLAUDE, history)
    assert b"cited_text" not in sent.body and [r.kind for r in sent.repairs] == ["withheld"]
