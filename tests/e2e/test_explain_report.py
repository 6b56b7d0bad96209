"""The report says only what is true of the agent and the cache, and its parts add up."""

import re
from decimal import Decimal

import pytest

from tests.e2e.test_explain_agents import CHAT, export, rollout, said, save, step, token_count
from tests.logs import report, save_lines, shown

CLAUDE = {"modelID": "claude-sonnet-4.6", "providerID": "github-copilot"}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def causes(path):
    return [turn["cache"]["cause"] for turn in report(path)["turns"]]


def prose(*arguments):
    return " ".join(shown(*arguments).split())


@pytest.mark.parametrize(("read", "cause"), [(30_000, None), (29_000, "unexplained")])
def test_writes_that_a_host_counted_twice_are_not_missed_by_the_next_call(log, read, cause):
    calls = [(0, 20_000, 0), (5, 20_001, 20_000), (9, 12_000, read)]
    save(log, export(*(step(*call, **CLAUDE) for call in calls)))
    assert causes(log) == [None, None, cause]
    assert ("nothing to cache misses" in shown(log)) == (cause is None)


@pytest.mark.parametrize(("pause", "cause"), [(600, "unexplained"), (4 * 3600, "expired")])
def test_a_miss_after_hours_is_an_expiry_where_no_lifetime_is_promised(log, pause, cause):
    user = {"id": "u", "type": "user", "timestamp": said(pause, 0, 0)["timestamp"]}
    messages = [said(0, 50_000, 0), user, said(pause + 5, 51_000, 0)]
    assert causes(save(log, CHAT | {"messages": messages})) == [None, cause]
    save(log, export(step(0, 50_000, 0), step(pause, 51_000, 0)))
    assert causes(log) == [None, cause]
    assert ("After a long break" in prose(log)) == (cause == "expired")
    assert "1 d" not in shown(log)


def test_an_agent_with_no_choice_of_lifetime_is_shown_none(log):
    lines = [*rollout(), token_count(20, 35_000, 13_000, 11_904)]
    assert "would have been cheaper" not in shown(save_lines(log, lines))


def test_the_listed_misses_and_the_rest_add_up_to_the_loss(log):
    text = shown(save(log, export(*(step(at, 50_000 + at, 0) for at in range(9)))))
    listed = text.partition("Costliest misses")[2].partition("Conversations")[0]
    assert "3 more misses" in listed
    (lost,) = re.findall(r"Lost +\$([\d.]+)", text)
    parts = sum(map(Decimal, re.findall(r"\$([\d.]+)", listed)))
    assert abs(parts - Decimal(lost)) < Decimal("0.001")


def test_a_sub_agent_is_chosen_by_the_name_that_the_report_gives_it(shared):
    folder = shared / "logs/more/claude-code"
    (session,) = folder.glob("6eef*.jsonl")
    (name,) = re.findall(r"\S+/agent-\S+", shown(session))
    text = shown(folder, "--session", name)
    assert text.startswith("agent-x29a094d95e1948f7.jsonl: Claude Code transcript\n12 calls")


def test_the_report_says_why_a_total_is_a_lower_bound_and_that_there_were_two_models(shared):
    text = prose(shared / "logs/more/claude-code/switch.jsonl")
    assert "counts of 8 calls before the reply ended" in text
    assert "claude-sonnet-4-5-20250929 and 1 more" in text


def test_a_miss_in_a_log_with_no_dates_is_given_none(log):
    messages = [step(at, 50_000, 0) for at in (0, 1)]
    for at, message in enumerate(messages):
        message["info"]["time"]["created"] = at
    text = shown(save(log, export(*messages)))
    assert "Turn 2: unexplained" in text
    assert "1970" not in text
