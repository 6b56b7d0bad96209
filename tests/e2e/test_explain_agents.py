"""The logs of Codex, opencode, Gemini CLI and pi, in the shapes that their versions write."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from tests.logs import START, iso, report, save_lines, shown, verdicts
from warmwire.adapters.observe.logs.formats import FORMATS
from warmwire.adapters.observe.logs.providers import listed_as

PARENT, FORK = "019d7d08-46c9-7456-8483-000000000001", "019d7e2f-0041-777e-8184-000000000002"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def column(name, *paths):
    return [(turn | turn["usage"])[name] for turn in report(*paths)["turns"]]


def event(at, kind, **payload):
    return {"timestamp": iso(at), "type": kind, "payload": payload}


def token_count(at, total, input, read):
    info = {
        "total_token_usage": {"input_tokens": total, "output_tokens": 10},
        "last_token_usage": {"input_tokens": input, "cached_input_tokens": read},
    }
    info["last_token_usage"]["output_tokens"] = 10 if input else 0
    return event(at, "event_msg", type="token_count", info=info)


def rollout():
    return [
        event(0, "session_meta", id=PARENT, cwd="/work", model_provider="openai"),
        event(1, "turn_context", model="gpt-5.4"),
        token_count(5, 10_000, 10_000, 0),
        token_count(9, 22_000, 12_000, 9984),
    ]


def step(at, input, read, *, tokens=(), **info):
    counts = {"input": input, "output": 10, "reasoning": 4, "cache": {"read": read, "write": 0}}
    fields = {"role": "assistant", "sessionID": "s", "modelID": "gpt-5.4", "providerID": "openai"}
    return {
        "info": {**fields, "time": {"created": (START + at) * 1000}, **info},
        "parts": [{"type": "step-finish", "tokens": counts | dict(tokens)}],
    }


def export(*messages, **info):
    return {"info": {"id": "s", "projectID": "p", "version": "1.4.3", **info}, "messages": messages}


def save(path, document):
    path.write_text(json.dumps(document, indent=2))
    return path


def said(at, input, read):
    tokens = {"input": input, "output": 10, "cached": read, "thoughts": 5, "tool": 0}
    fields = {"type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
    return {"id": f"m{at}", "timestamp": iso(at), **fields}


CHAT = {"sessionId": "abcd1234-ef", "projectHash": "hash"}
SESSION = {"type": "session", "version": 3, "id": "pi", "timestamp": iso(0), "cwd": "/work"}


def pi_usage(read, written, **more):
    return {"input": 3, "output": 10, "cacheRead": read, "cacheWrite": written, **more}


def pi_reply(at, parent, read, written, model="claude-sonnet-5", **more):
    message = {"role": "assistant", "provider": "anthropic", "model": model}
    message |= {"usage": pi_usage(read, written, **more), "timestamp": (START + at) * 1000}
    return {"type": "message", "id": f"e{at}", "parentId": parent, "message": message}


def test_codex_counts_no_call_for_an_event_that_only_brings_limits_or_an_estimate(log):
    limits = event(10, "event_msg", type="token_count", info=None, rate_limits={})
    lines = [*rollout(), limits, token_count(11, 22_000, 12_000, 9984), token_count(12, 0, 0, 0)]
    assert column("input_tokens", save_lines(log, lines)) == [10_000, 12_000]
    assert report(log)["skipped"] == 0


@pytest.mark.parametrize(
    "origin",
    [
        {"forked_from_id": PARENT},
        {"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}},
    ],
)
@pytest.mark.parametrize(
    "times",
    [(100, 100, 100, 100), (100, 100.9, 101.8, 102.7), (0, 1, 5, 9), ()],
    ids=["restamped", "slowly", "as they were", "not copied"],
)
def test_a_codex_fork_pays_only_for_its_own_calls(tmp_path, origin, times):
    copy = [line | {"timestamp": iso(at)} for line, at in zip(rollout(), times, strict=False)]
    own = [event(104, "turn_context", model="gpt-5.4"), token_count(110, 35_000, 13_000, 0)]
    opening = event(100, "session_meta", id=FORK, **origin)
    fork = save_lines(tmp_path / "fork", [opening, *copy, *own])
    assert column("input_tokens", fork) == [13_000]
    parent = save_lines(tmp_path / "parent", rollout())
    assert column("input_tokens", parent, fork) == [10_000, 12_000, 13_000]


def test_the_ids_of_turns_tell_a_stalled_copy_from_a_quick_first_call(log):
    lines = [
        event(100, "session_meta", id=FORK, forked_from_id=PARENT),
        event(100, "turn_context", model="gpt-5.4", turn_id="019d7d08-f1d2-7000"),
        token_count(103, 10_000, 10_000, 0),
        event(103, "turn_context", model="gpt-5.4", turn_id="019d7e2f-006a-7000"),
        token_count(103.5, 23_000, 13_000, 0),
    ]
    assert column("input_tokens", save_lines(log, lines)) == [13_000]


def test_codex_pays_more_in_the_priority_tier(log):
    usual = sum(map(Decimal, column("cost", save_lines(log, rollout()))))
    lines, settings = rollout(), {"service_tier": "priority"}
    lines.insert(1, event(0, "event_msg", type="thread_settings_applied", thread_settings=settings))
    assert sum(map(Decimal, column("cost", save_lines(log, lines)))) == 2 * usual


@pytest.mark.parametrize(
    ("mark", "verdict"),
    [
        (event(10, "compacted", message=""), "declared"),
        (event(10, "event_msg", type="thread_rolled_back"), "first"),
        (event(10, "event_msg", type="agent_message"), "unexplained"),
    ],
)
def test_a_shorter_codex_prompt_is_a_miss_unless_it_was_meant(log, mark, verdict):
    lines = [*rollout(), mark, token_count(20, 30_000, 8000, 2048)]
    assert verdicts(save_lines(log, lines)) == ["first", "hit", verdict]


@pytest.mark.parametrize(
    ("version", "message", "counts"),
    [
        ("1.4.3", step(0, 3000, 2000, tokens={"total": 5014}), (5000, 14)),
        ("1.2.0", step(0, 3000, 2000, tokens={"total": 5010}), (5000, 10)),
        ("1.1.0", step(0, 3000, 2000), (5000, 10)),
        ("1.1.0", step(0, 3000, 2000, modelID="gemini-2.5-pro", providerID="google"), (5000, 14)),
        ("0.15.0", step(0, 3000, 2000), (3000, 10)),
        ("0.15.0", step(0, 3000, 2000, modelID="claude-sonnet-4-5"), (5000, 10)),
    ],
)
def test_opencodes_counts_mean_what_they_did_in_its_version(log, version, message, counts):
    save(log, export(message, version=version))
    assert (*column("input_tokens", log), *column("output_tokens", log)) == counts


def test_an_export_from_opencode_2_has_a_call_in_each_reply(log):
    def reply(at, input, read):
        info, (part,) = step(at, input, read).values()
        model = {"id": "gpt-5.4", "providerID": "openai"}
        return {"type": "assistant", "time": info["time"], "model": model, "tokens": part["tokens"]}

    messages = [{"type": "user"}, reply(0, 9000, 0), {"type": "compaction"}, reply(9, 3000, 0)]
    assert verdicts(save(log, export(*messages))) == ["first", "declared"]
    assert column("output_tokens", log) == [14, 14]


@pytest.mark.parametrize("banner", ["Exporting session: ses_1\n", "Exporting session: ses_1"])
def test_opencodes_banner_is_passed_over(log, banner):
    clean = report(save(log, export(step(0, 3000, 0))))
    log.write_text(banner + log.read_text())
    assert report(log) == clean


def test_the_copied_calls_of_an_opencode_or_pi_fork_count_once(tmp_path):
    save(tmp_path / "a", export(step(0, 3000, 0)))
    save(tmp_path / "b", export(step(0, 3000, 0), step(9, 500, 2944), id="fork"))
    first, second = pi_reply(1, None, 0, 5000), pi_reply(9, "e1", 5000, 100)
    save_lines(tmp_path / "c", [SESSION, first])
    save_lines(tmp_path / "d", [SESSION | {"id": "fork of c"}, first, second])
    assert verdicts(tmp_path) == ["first", "hit", "first", "hit"]


@pytest.mark.parametrize(
    ("provider", "model", "dollars"),
    [
        ("github-copilot", "claude-sonnet-4.6", "3"),
        ("github-copilot", "gpt-5.4", "2.5"),
        ("amazon-bedrock", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", "3"),
        ("google-vertex-anthropic", "claude-sonnet-4-6@default", "3"),
        ("google-antigravity", "claude-opus-4-5-thinking", "5"),
        ("openrouter", "anthropic/claude-sonnet-4.6", "3"),
        ("google", "gemini-2.5-pro", "1.25"),
        ("openai-codex", "gpt-5.4", "2.5"),
        ("azure", "gpt-5.4", "2.5"),
        ("zai-coding-plan", "glm-4.7", "0.6"),
        ("kimi-for-coding", "k2p5", "0.6"),
        ("moonshotai", "kimi-k2.5", "0.6"),
        ("opencode", "kimi-k2.5", "0.6"),
        ("minimax-coding-plan", "MiniMax-M2.5", "0.3"),
    ],
)
def test_a_model_has_its_list_price_whoever_serves_it(log, provider, model, dollars):
    tokens = {"output": 0, "reasoning": 0}
    save(log, export(step(0, 100_000, 0, tokens=tokens, providerID=provider, modelID=model)))
    assert Decimal(*column("cost", log)) * 10 == Decimal(dollars)


def test_a_local_model_keeps_its_host():
    assert listed_as("ollama", "glm-4.7") == ("ollama", "glm-4.7")


def test_a_gemini_chat_reads_the_same_as_lines_that_write_a_message_again(tmp_path):
    messages = [said(1, 9000, 0), said(9, 9500, 8100), said(20, 5000, 0)]
    old = save(tmp_path / "old", CHAT | {"messages": messages})
    lines = [CHAT, messages[0] | {"tokens": None}, messages[0], *messages[:2], {"$set": {}}]
    new = save_lines(tmp_path / "new", [*lines, {"$set": {"messages": messages}}])
    assert verdicts(new) == ["first", "hit", "declared"]
    assert report(new)["turns"] == report(old)["turns"] == report(old, new)["turns"]
    assert column("output_tokens", new) == [15] * 3


def test_gemini_calls_that_were_rewound_are_still_paid_for(log):
    lines = [
        CHAT,
        said(1, 9000, 0),
        said(9, 20_000, 8100),
        {"$rewindTo": "m9"},
        said(20, 18_000, 0),
    ]
    assert verdicts(save_lines(log, lines)) == ["first", "hit", "first"]


def test_a_gemini_chat_comes_with_its_sub_agents(tmp_path):
    (agents := tmp_path / "project/chats/abcd1234-ef").mkdir(parents=True)
    save_lines(agents / "x.jsonl", [CHAT | {"sessionId": "x", "kind": "subagent"}, said(5, 70, 0)])
    chat = save_lines(
        agents.parent / "session-2027-01-15T08-00-abcd1234.jsonl", [CHAT, said(1, 90, 0)]
    )
    assert column("session_id", chat) == ["abcd1234-ef", "abcd1234-ef/agent-x"]


def test_a_pi_branch_is_not_judged_against_the_one_that_it_left(log):
    lines = [
        pi_reply(1, None, 0, 5000),
        pi_reply(5, "e1", 5000, 9000),
        pi_reply(9, "e1", 5000, 4000),
        pi_reply(12, "e9", 9000, 100),
        pi_reply(15, "e5", 14_000, 100),
    ]
    assert verdicts(save_lines(log, [SESSION, *lines])) == ["first", "hit", "first", "hit", "hit"]


def test_a_change_of_model_in_pi_is_a_loss(log):
    change = {"type": "model_change", "id": "c", "parentId": "e1", "modelId": "claude-opus-4-5"}
    lines = [pi_reply(1, None, 0, 9000), change, pi_reply(9, "c", 0, 9100, "claude-opus-4-5")]
    assert verdicts(save_lines(log, [SESSION, *lines])) == ["first", "switched"]


def test_pi_pays_for_its_refreshes_and_summaries(log):
    def entry(at, type, parent, usage, **more):
        fields = {"id": f"e{at}", "parentId": parent, "timestamp": iso(at), "usage": usage}
        return {"type": type, **fields, **more}

    lines = [
        pi_reply(1, None, 0, 9000),
        entry(280, "usage", "e1", pi_usage(9000, 0), kind="cache_warm"),
        pi_reply(500, "e280", 9000, 100),
        entry(510, "compaction", "e500", pi_usage(0, 2000)),
        pi_reply(520, "e510", 0, 3000),
    ]
    assert verdicts(save_lines(log, [SESSION, *lines])) == [
        "first",
        "hit",
        "hit",
        "first",
        "declared",
    ]


@pytest.mark.parametrize(("long", "verdict"), [(0, "expired"), (9000, "unexplained")])
def test_pis_writes_tell_their_lifetime(log, long, verdict):
    lines = [pi_reply(1, None, 0, 9000, cacheWrite1h=long), pi_reply(900, "e1", 0, 9100)]
    assert verdicts(save_lines(log, [SESSION, *lines])) == ["first", verdict]


@pytest.mark.parametrize("bad", ["many", None, -1, float("1e99"), []])
def test_a_count_that_cannot_be_read_is_named_and_is_no_zero(tmp_path, bad):
    broken = token_count(20, 30_000, 8000, 0)
    broken["payload"]["info"]["last_token_usage"]["input_tokens"] = bad
    save_lines(tmp_path / "codex", [*rollout()[:3], broken])
    save(tmp_path / "opencode", export(step(0, bad, 0), step(5, 3000, 0)))
    save(tmp_path / "gemini", CHAT | {"messages": [said(1, bad, 0), said(9, 900, 0)]})
    save_lines(
        tmp_path / "pi", [SESSION, pi_reply(1, None, 0, 9, input=bad), pi_reply(2, "e1", 0, 9)]
    )
    assert len(report(tmp_path)["turns"]) == 4
    assert "4 items with a missing or malformed field" in " ".join(shown(tmp_path).split())


LINES = {
    "codex": rollout(),
    "gemini": [CHAT, said(1, 9000, 0), said(9, 9500, 8100)],
    "pi": [SESSION, pi_reply(1, None, 0, 5000), pi_reply(5, "e1", 5000, 90)],
}
LAYOUTS = {
    "from Windows": lambda lines: "\ufeff" + "\r\n".join(map(json.dumps, lines)) + "\r\n\r\n",
    "old line ends": lambda lines: "\r".join(map(json.dumps, lines)),
    "indented": lambda lines: "\n".join(json.dumps(n, indent=2, sort_keys=True) for n in lines),
    "an array": json.dumps,
    "an indented array": lambda lines: json.dumps(lines, indent=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("agent", LINES)
def test_lines_that_were_saved_again_read_like_clean_ones(log, agent, layout):
    clean = report(save_lines(log, LINES[agent]))
    log.write_bytes(LAYOUTS[layout](LINES[agent]).encode())
    assert report(log) == clean


@pytest.mark.parametrize(
    ("name", "environment", "folder"),
    [
        ("Codex", {}, "home/.codex/sessions"),
        ("Codex", {"CODEX_HOME": "else"}, "else/archived_sessions"),
        ("Gemini CLI", {}, "home/.gemini/tmp"),
        ("Gemini CLI", {"GEMINI_CLI_HOME": "else"}, "else/.gemini/tmp"),
        ("pi", {}, "home/.pi/agent/sessions"),
        ("pi", {"PI_CODING_AGENT_DIR": "else"}, "else/sessions"),
        ("pi", {"PI_CODING_AGENT_SESSION_DIR": "else"}, "else"),
    ],
)
def test_each_agents_logs_are_sought_where_it_keeps_them(name, environment, folder):
    (agent,) = (one.agent for one in FORMATS if one.agent and one.agent.name == name)
    assert Path(folder) in agent.folders(environment, Path("home"))
