"""Replies rebuilt from public reports about compatible hosts."""

import pytest

from tests.traffic import Canned, as_json, chat_delta, outcome, sse, stream_of


async def test_arguments_in_a_string_after_an_empty_object_and_with_no_id():
    """github.com/lidge-jun/opencodex/issues/658"""
    use = {"type": "tool_use", "name": "read", "input": '{}{"value":42}'}
    result = await outcome("minimax", as_json({"content": [use], "stop_reason": "tool_use"}))
    assert [(bool(call.id), call.args) for call in result.tool_calls] == [(True, {"value": 42})]


async def test_text_that_comes_only_in_its_done_event():
    """github.com/Sophomoresty/gemini-web2api/pull/57"""
    message = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hi."}]}
    for output in ([], [message]):
        events = sse(
            {"type": "response.created", "response": {"output": []}},
            {"type": "response.output_text.done", "item_id": "m", "text": "Hi."},
            {"type": "response.completed", "response": {"output": output}},
        )
        assert (await outcome("openai", Canned(events))).text == "Hi."


async def test_cached_tokens_in_details_that_are_spelt_in_the_singular():
    """github.com/vercel/ai/issues/14382"""
    usage = {"prompt_tokens": 90, "completion_tokens": 5, "num_cached_tokens": 0}
    usage["prompt_token_details"] = {"cached_tokens": 64}
    result = await outcome("mistral", as_json({"choices": [{"message": {}}], "usage": usage}))
    assert (result.usage.input_tokens, result.usage.cache_read_input_tokens) == (90, 64)


async def test_a_growing_message_beside_each_delta_and_no_closing_event():
    """github.com/perplexityai/api-discussion/issues/209"""
    choices = (
        {"delta": {"content": new}, "message": {"content": so_far}, "finish_reason": reason}
        for new, so_far, reason in (("H", "H", None), ("i", "Hi", None), (".", "Hi.", "stop"))
    )
    result = await outcome("deepseek", Canned(sse(*({"choices": [c]} for c in choices))))
    assert (result.text, result.stop_reason) == ("Hi.", "stop")


async def test_a_finish_with_no_delta():
    """github.com/osaurus-ai/osaurus/pull/2150"""
    finish = {"choices": [{"index": 0, "finish_reason": "stop"}]}
    result = await outcome("deepseek", Canned(sse(chat_delta(content="Hi."), finish, "[DONE]")))
    assert (result.text, result.stop_reason) == ("Hi.", "stop")


@pytest.mark.parametrize("tail", [b"", sse("[DONE]")])
async def test_messages_may_close_after_its_stop_reason_but_not_before(tail):
    """github.com/esengine/DeepSeek-Reasonix/pull/8756"""
    body = stream_of("anthropic", "So", args=["{}"]).replace(sse({"type": "message_stop"}), tail)
    assert (await outcome("minimax", Canned(body))).stop_reason == "tool_use"
    unfinished = body.replace(b'"end_turn"', b"null")
    assert (await outcome("minimax", Canned(unfinished))).kind == "truncated"


@pytest.mark.parametrize(
    ("counts", "reasoning"),
    [
        ({"prompt_tokens": 20, "completion_tokens": 200}, 400),
        ({"prompt_tokens": 20}, None),
        ({"completion_tokens": 600}, None),
    ],
)
async def test_tokens_that_only_the_total_holds_are_counted(counts, reasoning):
    """github.com/mozilla-ai/any-llm/issues/1290"""
    body = {"choices": [{"message": {}}], "usage": counts | {"total_tokens": 620}}
    usage = (await outcome("deepseek", as_json(body))).usage
    assert (usage.input_tokens, usage.output_tokens, usage.reasoning_tokens) == (20, 600, reasoning)
