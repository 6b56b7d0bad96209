"""`warmwire explain` on other programs' logs."""

import asyncio
import itertools
import json
from decimal import Decimal
from pathlib import Path

import pytest

import warmwire as ww
from tests.logs import (
    Proxy,
    exchange,
    har_entry,
    report,
    save_har,
    save_lines,
    shown,
    turn,
    verdicts,
)
from warmwire import testing

COMPACTION = {"type": "system", "subtype": "compact_boundary", "sessionId": "s"}
READ = ww.Tool("read", "Read a file.", {"type": "object"})
GROWING = [exchange(0, 1, 0, 5000), exchange(10, 3, 5000, 100), exchange(900, 5, 0, 5200)]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.txt"


@pytest.mark.parametrize(
    ("number", "replies", "misses"),
    [
        (1, 48, {45: "unexplained"}),
        (2, 40, dict.fromkeys((9, 10, 11, 16), "expired")),
        (3, 47, {32: "expired"}),
    ],
)
def test_real_transcripts_miss_where_they_are_known_to(shared, number, replies, misses):
    expected = ["first", *(misses.get(reply, "hit") for reply in range(2, replies + 1))]
    assert verdicts(shared / f"logs/claude-code-{number}.jsonl") == expected


def test_a_real_trace_has_two_conversations_among_its_side_calls(shared, log):
    trace = shared / "logs/claude-trace.jsonl"
    turns = report(trace)["turns"]
    main = [t for t in turns if "sonnet" in t["model"]]
    statuses = ["first", *["hit"] * 12, "miss", "first", "hit", "hit"]
    assert len(turns) == 64 and [t["cache"]["status"] for t in main] == statuses
    assert [t["cache"]["path"] for t in turns if t["cache"]["alarm"]] == ["system[1]"]
    assert len({t["session_id"] for t in main}) == 2 and "25,105 tokens" in shown(trace)
    entries = [har_entry(json.loads(line)) for line in trace.read_text().splitlines()]
    assert report(save_har(log, entries))["turns"] == turns


def test_prices_come_from_the_package_and_the_overview_fits_a_terminal(shared):
    priced = shown(*(shared / "logs").glob("*.jsonl"))
    # Each lost token was written for an hour at $10 a million, where a read costs $0.50.
    assert "$0.4404, 46,357 tokens" in priced and "at list price" in priced
    assert max(map(len, shown(shared / "logs").splitlines())) <= 80


TRANSCRIPTS = {
    "a pause outlasts the short lifetime": ([turn(0, 0, 5000), turn(400, 0, 5100)], "expired"),
    "a pause is within the long one": ([turn(0, 0, 5000, "1h"), turn(400, 0, 5100)], "unexplained"),
    "the history is compacted": ([turn(0, 0, 9000), [COMPACTION], turn(90, 0, 2000)], "declared"),
    "a compaction excuses one miss": (
        [turn(0, 0, 9000), [COMPACTION], turn(90, 0, 2000), turn(99, 0, 2100)],
        "declared unexplained",
    ),
    "a notice is no call": (
        [turn(0, 0, 5000), turn(5, 0, 0, model="<synthetic>"), turn(9, 5000, 10)],
        "hit",
    ),
    "a sub-agent has an id": (
        [turn(0, 0, 9000), turn(5, 0, 2000, isSidechain=True, agentId="x"), turn(9, 9000, 10)],
        "first hit",
    ),
    "two sub-agents have none": (
        [
            turn(0, 0, 9000, isSidechain=True),
            turn(1, 0, 2000, isSidechain=True),
            turn(5, 9000, 10, isSidechain=True, parent="a0"),
            turn(6, 2000, 10, isSidechain=True, parent="a1"),
        ],
        "first hit hit",
    ),
}


@pytest.mark.parametrize("story", TRANSCRIPTS)
def test_a_transcript_is_judged_from_its_counts(log, story):
    turns, later = TRANSCRIPTS[story]
    save_lines(log, [line for lines in turns for line in lines])
    assert verdicts(log) == ["first", *later.split()]


def test_a_reply_counts_once_with_its_last_output_count_even_in_a_resumed_session(tmp_path):
    question, reply = turn(0, 0, 5000, "1h")
    finished = json.loads(json.dumps(reply).replace('"output_tokens": 10', '"output_tokens": 500'))
    save_lines(tmp_path / "a.jsonl", [question, reply, question, finished])
    save_lines(tmp_path / "b.jsonl", [question, finished, *turn(9, 5000, 10)])
    (tmp_path / "notes.md").write_text("Not a log")
    first, _ = report(tmp_path, tmp_path / "a.jsonl")["turns"]
    assert Decimal(first["cost"]) == Decimal(3 * 2 + 5000 * 4 + 500 * 10) / 10**6
    assert "Skipped 1 file" in shown(tmp_path)


def test_unreadable_lines_are_counted_and_the_rest_is_judged(log):
    broken = turn(5, "many", 0)[1]
    save_lines(log, [{"type": "new"}, *turn(0, 0, 5000), [], broken, *turn(9, 5000, 10)])
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes() + b'\n{"type": "user", "text": "\xc3')
    assert verdicts(log) == ["first", "hit"] and report(log)["skipped"] == 4
    assert "Skipped 4 lines" in shown(log)


def test_calls_are_judged_by_time_and_listed_as_the_file_has_them(log):
    assert verdicts(save_lines(log, GROWING[::-1])) == ["expired", "hit", "first"]


def test_a_change_in_the_order_of_tools_is_named(log):
    tools = [{"name": name, "input_schema": {}} for name in ("read", "write")]
    lines = [exchange(0, 1, 0, 5000, tools=tools), exchange(9, 3, 0, 5100, tools=tools[::-1])]
    assert verdicts(save_lines(log, lines)) == ["first", "changed"]
    assert "order of the tools" in shown(log)


def test_failures_are_turns_and_other_requests_are_not(log):
    count, orphan = exchange(3, 3, 0, 0), exchange(6, 3, 0, 0) | {"response": None}
    count["request"]["url"] += "/count_tokens"
    save_lines(log, [GROWING[0], count, exchange(3, 3, 0, 0, status=529), orphan, GROWING[1]])
    assert verdicts(log) == ["first", "overloaded", "connection", "hit"]
    assert len(report(log)["sessions"]) == 1


def test_a_har_is_read_as_browsers_and_proxies_save_it(log):
    page = {
        "startedDateTime": "",
        "request": {"method": "GET", "url": "https://example.com/"},
        "response": {"status": 200, "content": {"text": "half a pair: \udc80, whole: 😀"}},
    }
    calls = [har_entry(line, in_base64=True) for line in GROWING]
    save_har(log, [page, *calls], "utf-8-sig")
    assert verdicts(log) == ["first", "hit", "expired"]
    log.write_bytes(log.read_bytes()[:-50])
    assert verdicts(log) == ["first", "hit"] and "cut short" in shown(log)


def test_a_call_whose_reply_was_not_saved_is_listed_and_not_judged(log):
    entries = [har_entry(line) for line in GROWING]
    del entries[2]["response"]["content"]["text"]
    assert verdicts(save_har(log, entries)) == ["first", "hit", "unjudged"]
    assert "no token counts for 1 call" in shown(log)


def test_only_a_subscription_is_at_list_price_and_no_header_is_shown(log):
    for key, listed in (("sk-ant-api-secret", False), ("sk-ant-oat-secret", True)):
        refused = exchange(999, 7, 0, 0, status=401)
        refused["response"]["body"] = {"error": {"message": f"{key} is wrong"}}
        headers = [("Authorization", f"Bearer {key}")]
        save_har(log, [har_entry(line, headers=headers) for line in [*GROWING, refused]])
        output = shown(log, "--turns") + shown(log, "--json")
        assert ("at list price" in output) == listed and "secret" not in output


def test_logged_text_reaches_the_terminal_as_text(log):
    text = "[bold]\x1b]0;title\x07\udc80"
    lines = [*turn(0, 0, 5000, model=text, sessionId=text), *turn(9, 0, 9, sessionId=text)]
    edits = [GROWING[0], exchange(9, 3, 0, 5100, system=text)]
    for content in (lines, edits):
        output = shown(save_lines(log, content), "--turns")
        assert "[bold]" in output and "\x1b" not in output and "\x07" not in output


def test_a_long_session_is_one_line_with_its_miss_and_a_table_on_request(log):
    turns = [
        turn(n * 5, 0 if n in (0, 150) else 5000, 5000 if n in (0, 150) else 0) for n in range(200)
    ]
    lines = shown(save_lines(log, [line for lines in turns for line in lines])).splitlines()
    assert len(lines) < 35 and f"{'':54}u" in lines
    assert shown(log, "--turns").count(" hit") == 198


@pytest.mark.parametrize("spec", ["anthropic", "openai", "deepseek"])
async def test_streams_of_twin_agents_get_the_verdicts_of_the_live_run(log, spec):
    vendor, live = testing.SimulatedVendor(), []
    proxy, histories = Proxy(vendor), {"one": [ww.User("Begin")], "two": [ww.User("Begin")]}
    async with testing.connect(transport=proxy, clock=vendor.clock) as client:
        for step, (name, history) in itertools.product(range(4), histories.items()):
            vendor.script(["Reading.", ww.ToolCall(f"call_{name}{step}", "read", {})])
            vendor.clock.advance(1)
            system = f"Rule {(name, step) == ('two', 2)}. " + "Take care. " * 2000
            request = ww.Request(history, system=system, tools=[READ], session_id=name)
            live.append(result := await client.provider(spec).stream(request).collect())
            history += [result.message, ww.ToolResult(result.tool_calls[0].id, "Text. " * 500)]
    turns = (await asyncio.to_thread(report, save_har(log, proxy.entries)))["turns"]
    assert [t["session_id"] for t in turns] == ["conversation-1", "conversation-2"] * 4
    assert [(t["cache"]["cause"], Decimal(t["cost"])) for t in turns] == [
        (result.cache.cause, result.cost) for result in live
    ]
    assert turns[5]["cache"]["path"] == "system[0]"


def test_a_recording_is_still_known_after_another_program_saved_it(log):
    original = Path(__file__).parents[1] / "formats/recording-v1.json"
    document = json.loads(original.read_bytes())
    for text, encoding in [
        (json.dumps(document, sort_keys=True), "utf-8"),
        (json.dumps(document), "utf-16"),
    ]:
        log.write_text(text, encoding)
        assert report(log) == report(original)


def test_a_log_that_never_caches_is_told_what_caching_would_save(log):
    lines = [exchange(n * 9, 2 * n + 1, 0, 0, system="Be brief.") for n in range(3)]
    for line in lines:
        line["response"]["body"]["usage"]["input_tokens"] = 10_000
    # Three prompts at $2 a million, against one write at $2.50 and two reads at $0.20.
    assert "saving $0.0310" in shown(save_lines(log, lines))


@pytest.mark.parametrize("content", [b"", b"\x00\xff" * 99, b'{"log": 1}', b"[" * 9999])
def test_an_unknown_format_gets_a_list_of_the_known_ones(log, content):
    log.write_bytes(content)
    with pytest.raises(ww.ConfigError, match=r"Claude Code.*claude-trace.*HAR.*recordings"):
        shown(log)


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_resumed_session_is_judged_against_the_replies_that_it_repeats(tmp_path, names):
    begun = [*turn(0, 0, 5000), *turn(9, 5000, 100)]
    resumed = [line | {"sessionId": "t"} for line in [*begun, *turn(4000, 0, 5200)]]
    for name, lines in zip(names, (begun, resumed), strict=True):
        save_lines(tmp_path / name, lines)
    assert verdicts(tmp_path) == ["first", "hit", "expired"]
    assert sum(session["calls"] for session in report(tmp_path)["sessions"].values()) == 3


@pytest.mark.parametrize(
    "billed",
    [{"server_tool_use": {"web_search_requests": 10}}, {"service_tier": "batch"}, {"speed": "new"}],
)
def test_a_transcript_is_priced_as_the_same_reply_in_a_trace(tmp_path, billed):
    (question, reply), traced = turn(0, 0, 5000), exchange(0, 1, 0, 5000)
    reply["message"]["usage"] |= billed
    traced["response"]["body"]["usage"] |= billed
    for name, lines in {"a": [question, reply], "b": [traced], "c": turn(9, 0, 5000)}.items():
        save_lines(tmp_path / name, lines)
    in_transcript, in_trace, ordinary = (one["cost"] for one in report(tmp_path)["turns"])
    assert in_transcript == in_trace != ordinary


def without_reply(line):
    return har_entry(line) | {"response": {"status": 200}}


def test_the_loss_is_unknown_where_no_reply_was_saved(log):
    assert "Lost    unknown" in shown(save_har(log, list(map(without_reply, GROWING))))
    partly = [har_entry(GROWING[0]), without_reply(GROWING[1])]
    assert "1 call could not be judged" in shown(save_har(log, partly))


def test_captures_that_overlap_count_a_call_once_and_keep_its_saved_reply(tmp_path):
    save_har(tmp_path / "a", [har_entry(GROWING[0]), without_reply(GROWING[1])])
    save_har(tmp_path / "b", list(map(har_entry, GROWING)))
    assert verdicts(tmp_path) == ["first", "hit", "expired"]


def test_like_requests_sent_at_once_are_separate_calls(log):
    assert len(verdicts(save_har(log, [har_entry(GROWING[0])] * 2))) == 2


def test_an_unknown_price_is_put_down_to_being_offline(log):
    assert "`offline`" in shown(save_lines(log, turn(0, 0, 5000, model="claude-new")))
    assert "`offline`" not in shown(save_lines(log, turn(0, 0, 5000)))


async def test_a_recording_that_was_kept_warm_is_not_told_to_keep_warm(log):
    vendor, settings = testing.SimulatedVendor(), ww.Settings(keep_warm=True)
    options = {"transport": vendor, "clock": vendor.clock, "keys": testing.FakeKeyStore()}
    request = ww.Request("Go on", system="Take care. " * 2000, session_id="s")
    async with ww.connect(settings, record=log, **options) as client:
        for pause in (400, 0):
            await client.provider("anthropic").execute(request)
            await vendor.clock.sleep(pause)
    output = await asyncio.to_thread(shown, log)
    assert "2 calls and 1 refresh in" in output and "3 calls" not in output
    assert "No other lifetime would have been cheaper" in output
