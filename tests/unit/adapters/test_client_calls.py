"""Whatever a reply leaves for the client to answer is offered, and goes back in a valid form."""

import pytest

import warmwire as ww
from tests.traffic import PNG, Canned, as_json, body_of, chat_delta, outcome, sse
from warmwire import convert

CUSTOM = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "c", "name": "sql", "input": "a b"}
DONE = {"id": "i1", "call_id": "c", "status": "completed"}
PATCH = {"type": "apply_patch_call", **DONE, "operation": {"type": "delete_file", "path": "a"}}
SHELL = {"type": "shell_call", **DONE, "action": {"commands": ["ls"]}}
LOCAL = {"type": "local_shell_call", **DONE, "action": {"type": "exec", "command": ["ls"]}}
COMPUTER = {"type": "computer_call", **DONE, "action": {"type": "screenshot"}}
SEARCH = {"type": "tool_search_call", **DONE, "execution": "client", "arguments": {"q": "x"}}
APPROVAL = {"type": "mcp_approval_request", "id": "c", "name": "rm", "arguments": "{}"}
EXITED = {"stdout": "ok", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
SHOT = {"type": "computer_screenshot", "image_url": "data:image/png;base64,iVBORw0K"}
VISION = ww.Settings(vendors={"openai": {"models": {"gpt-5.5": {"supports_images": True}}}})


def whole(*items, status="completed", **fields):
    return as_json({"status": status, "output": items, **fields})


def streamed(*items):
    events = [
        {"type": f"response.output_item.{step}", "output_index": index, "item": item}
        for index, item in enumerate(items)
        for step in ("added", "done")
    ]
    return Canned(sse(*events, {"type": "response.completed", "response": {"output": items}}))


async def sent_back(item, *results):
    history = [ww.User("Go"), (await outcome("openai", whole(item))).message, *results]
    loaded = ww.load_messages(ww.dump_messages(history))
    return (await body_of("openai", loaded, settings=VISION))["input"][1:]


@pytest.mark.parametrize("reply", [whole, streamed])
@pytest.mark.parametrize(
    ("item", "name", "fields"),
    [
        (CUSTOM, "sql", ["input"]),
        (PATCH, "apply_patch", ["operation"]),
        (SHELL, "shell", ["action"]),
        (LOCAL, "local_shell", ["action"]),
        (COMPUTER, "computer", ["action"]),
        (SEARCH, "tool_search", ["arguments"]),
        (APPROVAL, "mcp_approval_request", ["name", "arguments"]),
        ({"type": "novel_call", **DONE, "wish": 1}, "novel", ["wish"]),
    ],
)
async def test_an_item_that_waits_for_the_client_is_a_call(reply, item, name, fields):
    result = await outcome("openai", reply(item))
    (call,) = result.tool_calls
    assert (result.stop_reason, call.id, call.name) == ("tool_use", "c", name)
    assert call.args == {field: item[field] for field in fields}


@pytest.mark.parametrize(
    "items",
    [
        [SHELL, {"type": "shell_call_output", "call_id": "c", "output": [EXITED]}],
        [SEARCH | {"execution": "server"}],
        [CUSTOM | {"name": "x_keyword_search"}],
        [{"type": "code_interpreter_call", "id": "ci_1"}],
    ],
)
async def test_what_the_vendor_ran_itself_is_no_call(items):
    result = await outcome("openai", whole(*items))
    assert (result.stop_reason, result.tool_calls) == ("stop", [])


@pytest.mark.parametrize(
    ("item", "content", "answer"),
    [
        (CUSTOM, "ok", {"output": "ok"}),
        (PATCH, "ok", {"status": "completed", "output": "ok"}),
        (SHELL, "ok", {"output": [EXITED]}),
        (LOCAL, "ok", {"output": "ok"}),
        (COMPUTER, [PNG], {"output": SHOT}),
    ],
)
async def test_a_call_and_its_result_go_back_in_their_own_form(item, content, answer):
    output = {"type": f"{item['type']}_output", "call_id": "c", **answer}
    assert await sent_back(item, ww.ToolResult("c", content)) == [item, output]


async def test_a_patch_that_was_never_answered_goes_back_as_failed():
    assert (await sent_back(PATCH, ww.User("Stop")))[1]["status"] == "failed"


@pytest.mark.parametrize(
    ("item", "content"),
    [(COMPUTER, "no"), (SEARCH, "no"), (COMPUTER | {"pending_safety_checks": [{}]}, [PNG])],
)
async def test_a_result_that_has_no_form_of_its_own_answers_a_function_call(item, content):
    call, output = await sent_back(item, ww.ToolResult("c", content))
    assert call.keys() == {"type", "call_id", "name", "arguments"}
    assert (call["type"], output["type"]) == ("function_call", "function_call_output")


@pytest.mark.parametrize(("said", "approved"), [("approve", True), ("No such tool", False)])
async def test_only_the_word_approve_approves(said, approved):
    request, response = await sent_back(APPROVAL, ww.ToolResult("c", said))
    assert (request, response["approval_request_id"]) == (APPROVAL, "c")
    assert response["approve"] is approved


async def test_free_text_that_was_cut_off_is_not_offered():
    cut = whole(CUSTOM, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    assert (await outcome("openai", cut)).kind == "malformed_tool_args"


CHAT_CALL = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "a b"}}
CHAT_STREAM = sse(
    chat_delta(tool_calls=[CHAT_CALL | {"index": 0, "custom": {"name": "sql", "input": "a"}}]),
    chat_delta(tool_calls=[{"index": 0, "custom": {"input": " b"}}]),
    {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
    "[DONE]",
)


@pytest.mark.parametrize(
    "reply", [Canned(CHAT_STREAM), as_json({"choices": [{"message": {"tool_calls": [CHAT_CALL]}}]})]
)
async def test_a_custom_call_in_chat_is_offered_and_goes_back_as_it_came(reply):
    result = await outcome("groq", reply)
    assert [(call.name, call.args) for call in result.tool_calls] == [("sql", {"input": "a b"})]
    history = [ww.User("Go"), result.message, ww.ToolResult("c", "ok")]
    assert (await body_of("groq", history))["messages"][1]["tool_calls"] == [CHAT_CALL]
    converted = convert.to_openai(convert.from_openai(convert.to_openai(history)))
    assert converted[1]["tool_calls"] == [CHAT_CALL]
