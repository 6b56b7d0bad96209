"""How a reply's ending decides between a result and a failure, and which calls are offered."""

import json

import pytest

import warmwire as ww
from tests.traffic import (
    BASH,
    VENDORS,
    Canned,
    as_json,
    chat_delta,
    chunks_from,
    frame,
    outcome,
    sse,
    stream_of,
)
from warmwire.domain.result import is_empty_reply

FRAGMENTED = [vendor for vendor in VENDORS if vendor != "gemini"]
NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def ended(vendor, word, text="So", args=None):
    """A stream that ends with `word` in place of the dialect's word for the token limit."""
    body = stream_of(vendor, text, args=args, at_limit=True)
    if vendor == "bedrock":
        old, new = (frame("messageStop", {"stopReason": w}) for w in ("max_tokens", word))
        return Canned(body.replace(old, new))
    usual = {"openai": "max_output_tokens", "deepseek": "length", "gemini": "MAX_TOKENS"}
    return Canned(body.replace(usual.get(vendor, "max_tokens").encode(), word.encode()))


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("word", ["network_error", "server_timeout", "abort"])
async def test_a_finish_that_means_failure_is_a_retryable_error_with_its_usage(vendor, word):
    error = await outcome(vendor, ended(vendor, word))
    assert (error.kind, error.retryable, error.code) == ("server", True, word)
    assert (error.partial.text, error.partial.usage.output_tokens) == ("So", 5)


async def test_a_whole_body_may_finish_with_a_failure_too():
    choice = {"message": {"content": "So"}, "finish_reason": "network_error"}
    error = await outcome("deepseek", as_json({"choices": [choice]}))
    assert (error.kind, error.partial.text) == ("server", "So")


@pytest.mark.parametrize(
    ("vendor", "word", "stop_reason"),
    [
        ("gemini", "MODEL_ARMOR", "refusal"),
        ("gemini", "IMAGE_PROHIBITED_CONTENT", "refusal"),
        ("gemini", "CONTINUATION", "max_tokens"),
        ("gemini", "OTHER", "unknown"),
        ("deepseek", "sensitive", "refusal"),
        ("deepseek", "model_context_window_exceeded", "max_tokens"),
        ("anthropic", "pause_turn", "paused"),
        ("anthropic", "schema_enforcement_failed", "unknown"),
    ],
)
async def test_a_finish_is_read_by_its_meaning(vendor, word, stop_reason):
    assert (await outcome(vendor, ended(vendor, word))).stop_reason == stop_reason


@pytest.mark.parametrize(
    ("tail", "whole"), [(b"", True), (b": bye\n", True), (b"da", False), (b'data: {"us', False)]
)
async def test_chat_may_close_after_its_finish_reason_but_not_inside_an_event(tail, whole):
    body = stream_of("deepseek", "So", args=["{}"]).replace(sse("[DONE]"), tail)
    result = await outcome("deepseek", Canned(body))
    assert result.stop_reason == "tool_use" if whole else result.kind == "truncated"


@pytest.mark.parametrize(
    ("vendor", "word"),
    [
        *(("anthropic", word) for word in ("refusal", "schema_enforcement_failed")),
        *((vendor, "content_filter") for vendor in ("openai", "deepseek")),
        ("gemini", "SAFETY"),
        ("bedrock", "guardrail_intervened"),
    ],
)
async def test_a_call_in_a_turn_that_the_vendor_disowns_is_never_offered(vendor, word):
    *chunks, last = await chunks_from(vendor, ended(vendor, word, args=['{"path":"a"}']))
    assert not any(isinstance(chunk, ww.ToolCall) for chunk in chunks)
    if isinstance(last, ww.Done):
        assert (last.result.stop_reason, last.result.tool_calls) == ("refusal", [])
    else:
        assert (last.kind, last.call_id) == ("malformed_tool_args", "t1")


async def test_a_refusal_withdraws_a_call_that_text_followed():
    content = [{"type": "tool_use", "id": "t", "name": "rm", "input": {}}]
    content.append({"type": "text", "text": "No"})
    result = await outcome("anthropic", as_json({"content": content, "stop_reason": "refusal"}))
    assert (result.stop_reason, result.text, result.tool_calls) == ("refusal", "No", [])


@pytest.mark.parametrize("vendor", FRAGMENTED)
@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("null", {}),
        (json.dumps('{"n":1}'), {"n": 1}),
        ('{"s":"a\n\tb\\"c"}', {"s": 'a\n\tb"c'}),
        ('```json\n{"n":1}\n```', {"n": 1}),
        ('{}{"n":1}', {"n": 1}),
        ('{"n":1}{"n":1}', {"n": 1}),
        ('{"n":1}{"n":2}', None),
        ('{}{"n":', None),
        ('{"s":"a\n', None),
        ('"{\\"n\\":"', None),
        ("nul", None),
    ],
)
async def test_arguments_are_read_only_if_they_have_one_reading(vendor, text, args):
    got = await outcome(vendor, Canned(stream_of(vendor, args=[text])))
    if args is None:
        assert (got.kind, got.call_id, got.name) == ("malformed_tool_args", "t1", "read")
        assert got.text == text
    else:
        assert got.tool_calls[0].args == args


async def test_null_is_no_reading_for_a_tool_that_needs_arguments():
    request = ww.Request("Hi", tools=[ww.Tool("read", "", NUMBER), BASH])
    error = await outcome("deepseek", Canned(stream_of("deepseek", args=["null"])), request)
    assert error.kind == "malformed_tool_args"


async def test_the_error_names_the_one_of_two_calls_that_was_cut():
    calls = [
        {"id": "a", "function": {"name": "read", "arguments": "{}"}},
        {"id": "b", "function": {"name": "bash", "arguments": '{"cmd":"l'}},
    ]
    choice = {"message": {"tool_calls": calls}, "finish_reason": "length"}
    error = await outcome("deepseek", as_json({"choices": [choice]}))
    assert (error.call_id, error.name, error.text) == ("b", "bash", '{"cmd":"l')


@pytest.mark.parametrize("vendor", VENDORS)
async def test_thinking_in_tags_is_kept_out_of_typed_output(vendor):
    body = stream_of(vendor, '<think>Hm</think>\n{"n":1}')
    result = await outcome(vendor, Canned(body), ww.Request("Hi", output_schema=NUMBER))
    assert (result.output, result.thinking, result.text) == ({"n": 1}, "Hm", '{"n":1}')
    assert (await outcome(vendor, Canned(body))).thinking == ""


@pytest.mark.parametrize("size", [1, 3, 8])
@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        (" <think>a<b </thin</think>\n\n[1]", "a<b </thin", "[1]"),
        ("[THINK]Hm[/THINK][1]", "Hm", "[1]"),
        (' ["<think>"]', "", ' ["<think>"]'),
    ],
)
async def test_tags_may_be_split_across_deltas(text, thinking, answer, size):
    pieces = (chat_delta(content=text[at : at + size]) for at in range(0, len(text), size))
    request = ww.Request("Hi", output_schema={"type": "array"})
    *chunks, done = await chunks_from("llamacpp", Canned(sse(*pieces, "[DONE]")), request)
    for kind, whole in ((ww.ThinkingDelta, thinking), (ww.TextDelta, answer)):
        assert "".join(chunk.text for chunk in chunks if type(chunk) is kind) == whole
    assert (done.result.thinking, done.result.output) == (thinking, json.loads(answer))


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_thinking_remembers_the_field_that_it_came_in(field):
    streamed = sse(chat_delta(role="assistant"), chat_delta(**{field: "Hm"}), "[DONE]")
    for canned in (Canned(streamed), as_json({"choices": [{"message": {field: "Hm"}}]})):
        (thought,) = (await outcome("llamacpp", canned)).message.content
        assert thought == ww.Thinking("Hm", state={"field": field})


@pytest.mark.parametrize(
    ("parts", "stop_reason", "output_tokens", "empty"),
    [
        ([], "stop", None, True),
        ([], "stop", 0, True),
        ([], "stop", 3, False),
        ([], "refusal", 0, False),
        (["So"], "stop", None, False),
    ],
)
def test_a_reply_is_empty_if_it_stopped_normally_with_nothing_written(
    parts, stop_reason, output_tokens, empty
):
    usage = ww.Usage(output_tokens=output_tokens)
    result = ww.Result(ww.Assistant(parts), stop_reason=stop_reason, usage=usage)
    assert is_empty_reply(result) is empty


async def test_an_empty_reply_is_still_priced():
    body = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 1000}}
    result = await outcome("gemini", as_json(body))
    assert is_empty_reply(result) and result.cost > 0
