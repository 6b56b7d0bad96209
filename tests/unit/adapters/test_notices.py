"""`System` and `ToolChange` on the wire."""

import json
import random
from itertools import pairwise

import pytest

import warmwire as ww
from tests.traffic import BASH, LONG, READ, VENDORS, body_of, find, prepared
from tests.wire import encoded, roles
from warmwire import testing

OPUS = "anthropic/claude-opus-4-8"
SPECS = [*VENDORS, OPUS, "openai/gpt-5.6", "mistral", "bedrock/meta.llama4"]
GREP = ww.Tool("grep", "Search.", {"type": "object", "properties": {"n": {"type": "integer"}}})
NEW_GREP = ww.Tool("grep", "Search better.", GREP.parameters)
HI, HELLO, MORE = ww.User("Hi"), ww.Assistant("Hello"), ww.User("More")
CALL, RESULT = ww.Assistant([ww.ToolCall("a", "read", {})]), ww.ToolResult("a", "text")
NOON, ARRIVES, LEAVES = ww.System("Noon."), ww.ToolChange([GREP]), ww.ToolChange(remove=["read"])


def tool_paths(spec, messages, **options):
    segments = encoded(spec, messages, **options).send.segments
    return list(dict.fromkeys(s.path.partition(".")[0] for s in segments if s.section == "tools"))


@pytest.mark.parametrize(
    ("spec", "history", "expected"),
    [
        (OPUS, [HI, NOON], "user system"),
        (OPUS, [HI, HELLO, NOON, MORE], "user assistant user system"),
        (OPUS, [HI, HELLO, NOON], "user assistant user system"),
        (OPUS, [HI, CALL, NOON, RESULT], "user assistant user system"),
        (OPUS, [HI, NOON, MORE], "user system assistant user"),
        (OPUS, [ARRIVES, HI], "user system"),
        ("openai", [HI, HELLO, NOON, MORE], "user assistant system user"),
        ("openai", [HI, CALL, NOON, RESULT], "user function_call function_call_output system"),
        ("deepseek", [HI, CALL, NOON, RESULT], "user assistant tool user"),
        ("mistral", [HI, CALL, NOON, RESULT], "user assistant tool assistant user"),
        ("anthropic", [ARRIVES, HI], "user assistant user"),
    ],
)
async def test_a_notice_goes_to_the_first_place_that_takes_it(spec, history, expected):
    assert roles(await body_of(spec, history, tools=[READ])) == expected


@pytest.mark.parametrize("spec", ["anthropic", "deepseek", "gemini", "bedrock", "openrouter"])
async def test_an_instruction_is_tagged_text_where_no_system_turn_is_honoured(spec):
    body = await body_of(spec, [HI, HELLO, NOON, MORE])
    assert "<system>Noon.</system>" in json.dumps(body) and "system" not in roles(body)


@pytest.mark.parametrize("spec", SPECS)
async def test_instructions_that_open_a_history_follow_the_system_prompt(spec):
    opened = await body_of(spec, [NOON, HI], system="Be brief.", cache="off")
    assert opened == await body_of(spec, [HI], system=["Be brief.", "Noon."], cache="off")


async def test_an_opening_instruction_takes_a_marker_only_if_the_system_prompt_has_none():
    assert (await prepared("anthropic", [NOON, HI])).markers == ("messages[0]", "messages[1]")
    both = await prepared("anthropic", [NOON, HI], system=LONG)
    assert both.markers == ("system[0]", "messages[1]")


async def test_claude_with_system_turns_gets_whole_definitions_and_removals():
    sent = encoded(OPUS, [HI, ww.ToolChange([GREP], ["read"])], tools=[READ], cache="off")
    body = json.loads(sent.body)
    definition = {"name": "grep", "description": "Search.", "input_schema": GREP.parameters}
    assert [tool["name"] for tool in body["tools"]] == ["read"]
    assert body["messages"][1]["content"] == [
        {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "read"}},
        {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}},
    ]
    assert sent.headers["anthropic-beta"] == "inline-tools-2026-09-15"


async def test_other_claudes_get_a_deferred_tool_and_a_result_that_shows_it():
    body = await body_of("anthropic", [HI, HELLO, ARRIVES, MORE], tools=[READ])
    listed, *deferred = body["tools"]
    assert "cache_control" in listed and deferred[-1]["name"] == "grep"
    assert all(tool["defer_loading"] and "cache_control" not in tool for tool in deferred)
    (call,), (result,) = find(body, "input"), find(body, "tool_use_id")
    assert result["tool_use_id"] == call["id"]
    assert result["content"] == [{"type": "tool_reference", "tool_name": "grep"}]


async def test_the_read_anchor_stays_where_the_last_request_ended():
    sent = await prepared("anthropic", [HI, HELLO, ARRIVES, MORE], tools=[READ])
    assert sent.markers == ("tools[read]", "messages[0]", "messages[3]")


@pytest.mark.parametrize("spec", ["anthropic", OPUS, "openai"])
@pytest.mark.parametrize("tools", [[READ], []])
def test_once_changes_are_announced_an_arrival_leaves_the_cached_tools_alone(spec, tools):
    opening = [ww.ToolChange(), HI]
    before = encoded(spec, opening, tools=tools, output_schema={"type": "object"})
    after = encoded(
        spec, [*opening, HELLO, ARRIVES, MORE], tools=tools, output_schema={"type": "object"}
    )
    assert after.send.segments[: len(before.send.segments)] == before.send.segments
    assert after.headers == before.headers


@pytest.mark.parametrize("spec", ["anthropic", OPUS])
async def test_claude_always_has_a_tool_that_is_not_deferred(spec):
    assert "defer_loading" not in (await body_of(spec, [HI, ARRIVES]))["tools"][0]


async def test_responses_gets_additional_tools_whose_calls_have_a_namespace():
    used = [ww.Assistant([ww.ToolCall("a", "grep", {})]), RESULT]
    body = await body_of("openai", [HI, ARRIVES, *used], tools=[READ])
    assert [tool["name"] for tool in body["tools"]] == ["read"]
    _, added, call, _ = body["input"]
    assert (added["type"], added["role"]) == ("additional_tools", "developer")
    assert added["tools"][0]["name"] == call["namespace"] == "grep"


@pytest.mark.parametrize(
    ("spec", "history", "allowed"),
    [
        ("openai", [HI, LEAVES], ["bash"]),
        ("openai", [HI, LEAVES, ARRIVES], []),
        ("openai/gpt-5.6", [HI, LEAVES, ARRIVES], ["bash", "grep"]),
        ("openai", [HI, LEAVES, ww.ToolChange([READ])], []),
    ],
)
async def test_responses_is_held_to_the_tools_that_are_left(spec, history, allowed):
    choice = (await body_of(spec, history, tools=[READ, BASH])).get("tool_choice", {"tools": []})
    assert [tool["name"] for tool in choice["tools"]] == allowed


async def test_a_forced_arrival_joins_the_list_where_it_could_not_be_named_otherwise():
    old, new = [
        await body_of(spec, [HI, ARRIVES], tools=[READ], tool_choice=GREP)
        for spec in ("openai", "openai/gpt-5.6")
    ]
    assert (len(old["tools"]), roles(old)) == (2, "user")
    assert (len(new["tools"]), roles(new)) == (1, "user developer")


@pytest.mark.parametrize("spec", ["deepseek", "gemini", "bedrock", "minimax"])
async def test_with_no_native_form_an_arrival_ends_the_list_and_a_leaver_gets_a_note(spec):
    history = [HI, HELLO, ARRIVES, LEAVES, MORE]
    body = await body_of(spec, history, tools=[READ])
    assert [tool["name"] for tool in find(body, "description")] == ["read", "grep"]
    assert "no longer available, so do not call them: read." in json.dumps(body)
    assert tool_paths(spec, history, tools=[READ]) == ["tools[read]", "added_tools[grep]"]


@pytest.mark.parametrize("spec", SPECS)
def test_a_new_definition_is_sent_and_is_no_change_to_the_opening_set(spec):
    history = [HI, HELLO, ww.ToolChange([NEW_GREP]), MORE]
    assert b"Search better." in encoded(spec, history, tools=[GREP]).body
    declared = [] if spec == OPUS else ["added_tools[grep]"]
    assert tool_paths(spec, history, tools=[GREP]) == ["tools[grep]", *declared]


def test_only_a_tool_that_is_on_offer_can_be_chosen():
    assert ww.Request([HI, ARRIVES], tool_choice=GREP).tool_choice == GREP
    with pytest.raises(ValueError, match="not among the tools"):
        ww.Request([HI, LEAVES], tools=[READ, BASH], tool_choice=READ)
    with pytest.raises(ValueError, match="at least one tool"):
        ww.Request([HI, LEAVES], tools=[READ], tool_choice="required")


def test_removing_a_tool_that_was_never_there_is_reported():
    assert [repair.kind for repair in encoded(OPUS, [HI, LEAVES]).repairs] == ["unknown_tool"]


def conversation(seed):
    """The histories that an agent sends, one after another, with notices anywhere in them."""
    chance = random.Random(seed)
    notices = [NOON, ARRIVES, LEAVES, ww.ToolChange([READ, NEW_GREP]), ww.ToolChange((), ["grep"])]
    history = [ww.ToolChange(), HI]
    for _ in range(6):
        yield list(history)
        for message in chance.choice([[CALL, RESULT], [HELLO, MORE], [MORE], [CALL, RESULT, MORE]]):
            history += [message, *chance.choices(notices, k=chance.choice([0, 0, 1, 2]))]


@pytest.mark.parametrize("spec", SPECS)
def test_notices_never_move_what_was_already_sent(spec):
    for seed in range(8):
        requests = [ww.Request(history, tools=[READ]) for history in conversation(seed)]
        testing.assert_prefix_stable(requests, spec=spec)


def test_claude_gets_system_turns_only_between_a_user_and_a_reply():
    for seed in range(20):
        *_, history = conversation(seed)
        order = roles(json.loads(encoded(OPUS, history, tools=[READ]).body)).split()
        assert not {("assistant", "system"), ("system", "user")} & set(pairwise(order))


def test_an_edited_change_is_seen_although_its_tool_is_deferred():
    edited = [ww.Request([HI, ww.ToolChange([tool])], tools=[READ]) for tool in (GREP, NEW_GREP)]
    with pytest.raises(AssertionError, match=r"messages\[1\]"):
        testing.assert_prefix_stable(edited)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([READ, GREP], [GREP, READ], None),
        ([READ], [GREP], ww.ToolChange([GREP], ["read"])),
        ([GREP, ww.WebSearch()], [NEW_GREP, ww.WebSearch()], ww.ToolChange([NEW_GREP])),
    ],
)
def test_the_change_between_two_sets_of_tools(old, new, expected):
    assert ww.ToolChange.between(old, new) == expected


@pytest.mark.parametrize(
    "build",
    [
        lambda: ww.ToolChange(remove="read"),
        lambda: ww.ToolChange(add=READ),
        lambda: ww.ToolChange(add=[ww.WebSearch()]),
        lambda: ww.System(["text"]),
    ],
)
def test_a_malformed_notice_is_refused(build):
    with pytest.raises(TypeError, match="must be"):
        build()


def test_every_history_is_saved_in_the_newest_format():
    history = [NOON, HI, ww.ToolChange([GREP], ["read"])]
    assert ww.load_messages(ww.dump_messages(history)) == history
    assert [json.loads(ww.dump_messages(h))["version"] for h in ([HI], history)] == [3, 3]


def test_dicts_are_pointed_to_the_converters():
    with pytest.raises(TypeError, match=r"warmwire\.convert"):
        ww.Request([{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize("spec", ["anthropic", OPUS, "openai", "openai/gpt-5.6", "openrouter"])
async def test_the_simulated_vendor_accepts_notices_anywhere_and_no_miss_is_an_alarm(spec):
    async with testing.connect() as client:
        for seed in range(4):
            for history in conversation(seed):
                request = ww.Request(history, tools=[READ], system=LONG, session_id=str(seed))
                result = await client.provider(spec).execute(request)
                assert (result.attempts, result.cache.alarm) == (1, False), result.cache
                assert spec != OPUS or result.cache.status in ("first", "hit")


def test_web_search_cannot_be_removed_by_a_tool_change():
    with pytest.raises(ValueError, match="WebSearch cannot leave"):
        ww.Request([ww.User("Hi"), ww.ToolChange(remove=["web_search"])], tools=[ww.WebSearch()])
