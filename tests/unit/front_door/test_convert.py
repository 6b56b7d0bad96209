"""Role/content histories in and out."""

import base64
import copy
import json
import re

import pytest

import warmwire as ww
from warmwire import testing
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.dialects.reading import plain
from warmwire.convert import from_anthropic, from_openai, to_anthropic, to_openai

PNG, PDF = ww.Image(b"\x89PNG", "image/png"), ww.Document(b"%PDF", name="a.pdf")
PNG_DATA, PDF_DATA = (base64.b64encode(file.data).decode() for file in (PNG, PDF))
PNG_URL, PDF_URL = f"data:image/png;base64,{PNG_DATA}", f"data:application/pdf;base64,{PDF_DATA}"
FX = ww.Tool("fx", "Converts money.", {"type": "object"})


def said(content, role="user", **more):
    return {"role": role, "content": content, **more}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def media(kind, media_type, data, source="base64", **more):
    return {
        "type": kind,
        "source": {"type": source, "media_type": media_type, "data": data},
        **more,
    }


def function(call_id, arguments):
    return {"id": call_id, "type": "function", "function": {"name": "f", "arguments": arguments}}


def use(call_id, **args):
    return {"type": "tool_use", "id": call_id, "name": "f", "input": args}


def answer(call_id, content, **more):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **more}


def picture(url, **more):
    return {"type": "image_url", "image_url": {"url": url, **more}}


MESSAGES = [
    ww.System("Be brief."),
    ww.User(["Look.", PNG, PDF]),
    ww.Assistant(["Both.", ww.ToolCall("a", "f", {"x": None}), ww.ToolCall("b", "f", {})]),
    ww.ToolResult("a", "1"),
    ww.ToolResult("b", ["2", "3"]),
    ww.User("And?"),
    ww.System("It is noon."),
    ww.Assistant("Done."),
]
CHAT = [
    said("Be brief.", "system"),
    said(
        [
            text("Look."),
            picture(PNG_URL),
            {"type": "file", "file": {"filename": "a.pdf", "file_data": PDF_URL}},
        ]
    ),
    said("Both.", "assistant", tool_calls=[function("a", '{"x":null}'), function("b", "{}")]),
    said("1", "tool", tool_call_id="a"),
    said([text("2"), text("3")], "tool", tool_call_id="b"),
    said("And?"),
    said("It is noon.", "system"),
    said("Done.", "assistant"),
]
CLAUDE = [
    said("Be brief.", "system"),
    said(
        [
            text("Look."),
            media("image", "image/png", PNG_DATA),
            media("document", "application/pdf", PDF_DATA, title="a.pdf"),
        ]
    ),
    said([text("Both."), use("a", x=None), use("b")], "assistant"),
    said([answer("a", "1"), answer("b", [text("2"), text("3")])]),
    said("And?"),
    said("It is noon.", "system"),
    said("Done.", "assistant"),
]
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
ONLY_CLAUDE = [
    said([media("document", "text/plain", "Notes, é.", source="text", title="notes")]),
    said(
        [
            THOUGHT,
            {"type": "redacted_thinking", "data": "xyz"},
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            text("So.", citations=[{"type": "web_search_result_location", "url": "u"}]),
            use("a") | {"caller": {"type": "direct"}},
        ],
        "assistant",
    ),
    said([answer("a", [media("image", "image/png", PNG_DATA)], is_error=True), text("Retry.")]),
]
ONLY_CHAT = [
    said(None, "assistant", reasoning_content="Hm.", tool_calls=[function("a", "{}")]),
    said("So.", "assistant", reasoning="Hm.", reasoning_details=[{"data": "xyz"}]),
    said("See.", "assistant", annotations=[{"type": "url_citation"}]),
    said(None, "assistant", tool_calls=[function("b", "{}") | {"extra_content": {"sig": "s"}}]),
]


@pytest.mark.parametrize(
    ("read", "write", "dicts"),
    [(from_openai, to_openai, CHAT), (from_anthropic, to_anthropic, CLAUDE)],
)
def test_a_history_becomes_messages_and_back(read, write, dicts):
    assert read(iter(dicts)) == MESSAGES
    assert write(MESSAGES) == dicts


@pytest.mark.parametrize(
    ("read", "write", "dicts"),
    [(from_openai, to_openai, ONLY_CHAT), (from_anthropic, to_anthropic, ONLY_CLAUDE)],
)
def test_what_only_one_format_has_survives_a_round_trip(read, write, dicts):
    assert write(read(dicts)) == dicts


def test_a_tool_change_crosses_to_anthropic_and_back():
    history = [ww.User("a"), ww.ToolChange([FX], ["rm"])]
    assert from_anthropic(to_anthropic(history)) == history


def test_neither_side_shares_anything_with_the_other():
    dicts = copy.deepcopy(CLAUDE)
    messages = from_anthropic(dicts)
    dicts[2]["content"][1]["input"]["x"] = 1
    to_anthropic(messages)[2]["content"][1]["input"]["x"] = 2
    assert messages == MESSAGES


def test_markers_and_empty_fields_say_nothing():
    marked = said([text("a", cache_control={"type": "ephemeral"}, citations=None)])
    assert from_anthropic([marked]) == [ww.User(["a"])]
    reply = said("a", "assistant", refusal=None, annotations=[], audio=None, tool_calls=None)
    assert from_openai([said("s", "developer"), reply]) == [ww.System("s"), ww.Assistant("a")]


def test_chat_gets_a_failure_and_a_text_file_as_text():
    history = [ww.ToolResult("a", "No.", is_error=True), ww.User([ww.Document(b"x", "text/csv")])]
    assert [message["content"] for message in to_openai(history)] == ["Error: No.", [text("x")]]


def test_the_items_of_one_responses_reply_become_one_message():
    items = [
        said([{"type": "input_image", "image_url": PNG_URL, "detail": "auto"}]),
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]},
        said([{"type": "output_text", "text": "So.", "annotations": []}], "assistant", id="msg_1"),
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": ""},
        {"type": "function_call_output", "call_id": "a", "output": "1"},
    ]
    question, reply, result = from_openai(items)
    assert (question, result) == (ww.User([PNG]), ww.ToolResult("a", "1"))
    thought = ww.Thinking("Hm.", state=items[1])
    assert reply.content == (thought, ww.Text("So."), ww.ToolCall("a", "f", {}))


@pytest.mark.parametrize(
    ("model", "sent"),
    [("claude-sonnet-5", True), ("anthropic/claude-sonnet-5", True), (None, False)],
)
async def test_signed_thinking_goes_back_only_when_the_model_is_named(model, sent):
    history = [said("a"), said([THOUGHT, text("b")], "assistant"), said("c")]
    async with testing.connect(transport=testing.SimulatedVendor()) as client:
        request = ww.Request(from_anthropic(history, model=model))
        prepared = await client.provider("anthropic/claude-sonnet-5").prepare(request)
    assert ("c2ln" in str(prepared.body)) is sent
    assert bool(prepared.repairs) is not sent


@pytest.mark.parametrize(
    ("convert", "message", "words"),
    [
        (from_openai, said([picture("file:///a.png")]), "must start with http"),
        (from_openai, said([picture(PNG_URL, detail="low")]), "'detail'"),
        (from_openai, said([picture("data:image/png;base64,???")]), "not base64"),
        (from_openai, said([picture("data:image/bmp;base64,AAAA")]), "image/bmp"),
        (from_openai, said([{"type": "input_audio", "input_audio": {}}]), "'input_audio'"),
        (from_openai, said([{"type": "file", "file": {"file_id": "f"}}]), "URL or an id"),
        (from_openai, said("a", mood="glad"), "'mood'"),
        (from_openai, said("a", "function", name="f"), "no call id"),
        (from_openai, said("a", "tool"), "'tool_call_id' is missing"),
        (from_openai, said("a", "narrator"), "'narrator'"),
        (from_openai, said(7), "string or a list"),
        (from_openai, said(None, "assistant", tool_calls=[function("a", "{")]), "JSON object"),
        (from_openai, said(None, "assistant", function_call={"name": "f"}), "'function_call'"),
        (from_openai, {"type": "item_reference", "id": "msg_1"}, "'item_reference'"),
        (from_openai, {"type": "human", "content": "a"}, "'human'"),
        (from_openai, "hello", "not a str"),
        (from_anthropic, said([{"type": "image", "source": {"type": "file"}}]), "or an id"),
        (
            from_anthropic,
            said([media("document", "text/plain", "", "text", context="c")]),
            "context",
        ),
        (from_anthropic, said([answer("a", [{"type": "search_result"}])]), "'search_result'"),
        (from_anthropic, said("a", "system", clear_at="next_user_message"), "'clear_at'"),
        (from_anthropic, said([text(7)]), "must be a string"),
        (from_anthropic, CHAT[2], "'tool_calls'"),
        (to_openai, from_anthropic([said([THOUGHT], "assistant")])[0], "Thinking"),
        (to_openai, ww.ToolResult("a", [PNG]), "file in a tool's result"),
        (to_openai, ww.ToolChange([FX]), "ToolChange"),
        (to_openai, said("a"), "not a dict"),
        (to_anthropic, ww.Assistant([ww.Thinking("Unsigned.")]), "Thinking"),
        (to_anthropic, ww.Assistant([ww.Opaque({"a": 1})], dialect="gemini"), "Opaque"),
    ],
)
def test_what_cannot_cross_is_refused_by_its_index(convert, message, words):
    first = ww.User("a") if convert in (to_openai, to_anthropic) else said("a")
    with pytest.raises(ValueError, match=rf"^messages\[1\]: .*{re.escape(words)}"):
        convert([first, message])


@pytest.mark.parametrize("convert", [from_openai, from_anthropic, to_openai, to_anthropic])
def test_one_message_is_not_taken_for_a_history(convert):
    with pytest.raises(TypeError, match="a list of messages"):
        convert(said("a"))


def recorded_histories(shared, dialect):
    for path in sorted(shared.glob("recordings/*/*.json")):
        case = json.loads(re.sub(r"<base64:\d+>", "AAAA", path.read_text()))
        requests = [turn["request"] for turn in case.get("turns", [case])]
        if case["dialect"] == dialect:
            yield from (r.get("messages") or r.get("input") for r in requests if r)


def meaning(dialect, history):
    """Each block with its speaker, whichever way it was spelt and grouped."""
    turns = DIALECTS[dialect].reader({"messages": [said("Start."), *history]}).turns
    blocks = []
    for wire in (plain(turn.wire) for turn in turns):
        role = wire["role"].replace("developer", "system")
        calls = [(call["id"], call["function"]) for call in wire.get("tool_calls", ())]
        blocks += [(role, wire.get("tool_call_id"), block) for block in wire.get("content", ())]
        blocks += [(i, f["name"], json.loads(f.get("arguments", "{}"))) for i, f in calls]
    return blocks


@pytest.mark.parametrize(
    ("dialect", "read", "write"),
    [("anthropic-messages", from_anthropic, to_anthropic), ("openai-chat", from_openai, to_openai)],
)
def test_recorded_histories_come_back_whole_or_are_refused(shared, dialect, read, write):
    histories, refused = list(recorded_histories(shared, dialect)), []
    for history in histories:
        try:
            messages = read(history)
        except ValueError as error:
            refused.append(str(error))
        else:
            assert meaning(dialect, write(messages)) == meaning(dialect, history)
    assert all("has no equivalent" in error for error in refused), refused
    assert len(refused) < len(histories) / 4


@pytest.mark.long
def test_the_sdks_own_objects_are_taken():
    from anthropic.types import Message
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import ResponseFunctionToolCall

    content = [THOUGHT, text("Both."), use("a", x=None)]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = Message(
        id="m", type="message", role="assistant", model="m", content=content, usage=usage
    )
    for given in (reply, said(reply.content, "assistant")):
        assert to_anthropic(from_anthropic([given])) == [said(content, "assistant")]
    assert from_openai([ChatCompletionMessage(**CHAT[2])]) == [MESSAGES[2]]
    item = ResponseFunctionToolCall(type="function_call", call_id="a", name="f", arguments="{}")
    assert from_openai([item]) == [ww.Assistant([ww.ToolCall("a", "f", {})])]


@pytest.mark.parametrize("write", [to_anthropic, to_openai])
def test_foreign_thinking_is_left_out_on_request(write):
    thought = ww.Thinking("Hm", state={"encrypted_content": "x"})
    history = [
        ww.User("a"),
        ww.Assistant([thought, ww.Opaque({"type": "search"}), "b"], dialect="openai-responses"),
        ww.User("c"),
        ww.Assistant([thought], dialect="openai-responses"),
    ]
    with pytest.raises(ValueError, match=r"messages\[1\].*drop_foreign=True"):
        write(history)
    expected = write([ww.User("a"), ww.Assistant(["b"]), ww.User("c")])
    assert write(history, drop_foreign=True) == expected


def test_a_formats_own_thinking_is_not_foreign():
    signed = [said([{"type": "thinking", "thinking": "Hm", "signature": "s"}], "assistant")]
    assert to_anthropic(from_anthropic(signed), drop_foreign=True) == signed
    reasoned = [said("b", "assistant", reasoning_content="Hm")]
    assert to_openai(from_openai(reasoned), drop_foreign=True) == reasoned
