"""What the ledger carries from one request to the next: baselines, excuses and the journal."""

from dataclasses import replace

import pytest
from msgspec import structs

from tests.unit.domain.test_ledger import (
    BEST_EFFORT,
    NEITHER,
    PROMISED,
    READ,
    WRITTEN,
    run,
    send,
    used,
    warm,
)
from warmwire import Usage
from warmwire.domain.bill import UNKNOWN
from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.baselines import look_ahead
from warmwire.domain.cache.fingerprint import Segment, fingerprint
from warmwire.domain.cache.send import Ending
from warmwire.domain.cache.state import Invalidation, Session

LONG_LIVED = structs.replace(PROMISED, long_ttl="1h", long_lifetime=3600, long_write_multiplier=3)
NEEDS_MARKERS = structs.replace(PROMISED, markers="cache_control")
UNPROMISED = structs.replace(NEEDS_MARKERS, promises_hits=False)
SILENT = used()
TALK = ("Hi", "Yes?", "More")


def after(*steps):
    """The session after these pairs of a request and its usage."""
    session = Session()
    for sent, usage in steps:
        run(session, sent, usage)
    return session


def baseline_of(session):
    return session.baselines["v/m"]


@pytest.mark.parametrize(
    ("sent", "usage", "tokens"),
    [
        (send(), used(total=1023), 0),
        (send(), used(total=1024), 1024),
        (send(rules=NEEDS_MARKERS, marked=False), SILENT, 0),
        (send(rules=NEEDS_MARKERS, marked=False), WRITTEN, 2000),
        (send(rules=NEEDS_MARKERS, marked=True), SILENT, 2000),
        (replace(send(rules=NEEDS_MARKERS, marked=False), segments=()), SILENT, 2000),
        (send(rules=UNPROMISED, marked=False), SILENT, 2000),
        (send(rules=PROMISED, marked=False), SILENT, 2000),
    ],
)
def test_a_prompt_is_held_to_be_cached_unless_it_is_too_short_or_unmarked(sent, usage, tokens):
    assert baseline_of(after((sent, usage))).tokens == tokens


@pytest.mark.parametrize(
    ("usage", "ran_tools", "expected"),
    [
        (WRITTEN, False, (2000, 2000, False)),
        (WRITTEN, True, (0, 0, True)),
        (NEITHER, True, (0, 0, False)),
        (Usage(), False, (0, 0, False)),
    ],
)
def test_the_counts_of_hidden_calls_are_no_prompts_size(usage, ran_tools, expected):
    run(session := Session(), send(), usage, ran_server_tools=ran_tools)
    baseline = baseline_of(session)
    assert (baseline.tokens, baseline.input_tokens, baseline.uncounted) == expected


def test_what_hidden_calls_read_does_not_hide_a_change():
    assert run(warm(), send(1, system="New"), READ, ran_server_tools=True).status != "hit"
    assert run(warm(), send(1, system="New"), READ).status == "hit"


@pytest.mark.parametrize(("share", "cause"), [(1, "stopped"), (0.1, None)])
def test_markers_on_too_small_a_share_are_not_expected_to_cache(share, cause):
    assert run(Session(), send(marked_share=share), NEITHER).cause == cause


@pytest.mark.parametrize(
    ("first", "second", "usage", "lifetime"),
    [
        ("long", "short", READ, 3600),
        ("long", "short", used(1999, 1), 300),
        ("long", "short", WRITTEN, 300),
        ("short", "long", READ, 300),
        ("short", "long", used(1500, 500), 300),
        ("short", "long", WRITTEN, 3600),
    ],
)
def test_tokens_keep_the_lifetime_that_they_were_written_with(first, second, usage, lifetime):
    session = after(
        (send(0, rules=LONG_LIVED, mode=first), WRITTEN),
        (send(1, rules=LONG_LIVED, mode=second), usage),
    )
    assert baseline_of(session).lifetime == lifetime


@pytest.mark.parametrize(("mode", "saved"), [("short", -2000), ("long", -4000)])
def test_a_long_lived_write_takes_more_from_the_savings(mode, saved):
    assert after((send(rules=LONG_LIVED, mode=mode), WRITTEN)).totals.saved == saved


@pytest.mark.parametrize(
    ("sent", "remedies"),
    [
        (send(rules=LONG_LIVED), ["cache='long'", "keep_warm=True"]),
        (send(rules=LONG_LIVED, mode="long"), ["keep_warm=True"]),
        (send(rules=LONG_LIVED, keep_warm=True), ["cache='long'"]),
        (send(rules=BEST_EFFORT), []),
    ],
)
def test_only_remedies_that_exist_and_are_not_in_use_are_offered(sent, remedies):
    assert look_ahead(warm(), sent).remedies == remedies


def with_an_added_tool(sent):
    segments = [*sent.segments]
    segments.insert(1, Segment("added_tools[ls].description", b"ls", 1, "tools"))
    return replace(sent, segments=segments, fingerprint=fingerprint(segments))


@pytest.mark.parametrize(
    ("sent", "departure"),
    [
        (send(1, said=(*TALK, "So", "On")), None),
        (send(1, said=TALK[:1]), None),
        (with_an_added_tool(send(1, said=TALK)), None),
        (send(1, said=("Hi", "Yes?", "Else")), "messages[2]"),
        (send(1, said=TALK, system="New"), "system[0]"),
    ],
)
def test_a_request_departs_unless_it_grows_steps_back_or_gains_a_tool(sent, departure):
    session = after((send(said=TALK), WRITTEN))
    assert look_ahead(session, sent).repeat.departure == departure
    run(session, sent, READ)
    assert baseline_of(session).departed is (departure is not None)


def test_a_repeat_is_measured_in_bytes_and_from_the_last_use():
    session = after((send(100, said=("x",)), WRITTEN))
    repeat = look_ahead(session, send(130, said=("x", "y" * 30))).repeat
    assert (repeat.share, repeat.pause) == (0.25, 30)


def test_a_new_model_is_set_against_the_one_that_was_used_last():
    session = after(*((send(at, target=f"v/{name}"), WRITTEN) for at, name in enumerate("azb")))
    comparison = look_ahead(session, send(9))
    assert (comparison.previous_target, comparison.sent_at) == ("v/b", 9)
    assert comparison.has_cache


def test_a_request_with_caching_off_neither_meets_nor_renews_the_baseline():
    session = warm()
    assert look_ahead(session, send(5, mode="off")).baseline is None
    run(session, send(5, mode="off"), SILENT, "left")
    assert baseline_of(session).refreshed_at == 0


def test_a_call_that_cannot_be_judged_says_why():
    assert "caching is off" in run(warm(), send(1, mode="off"), SILENT).reason
    assert "store" in ledger.end(warm(), send(1), None, Ending(status="done")).reason
    ledger.begin(session := warm(), other := send(1))
    assert "in flight" in run(session, send(2), READ).reason
    assert (session.requests, session.overlapped) == (3, {other.id})


@pytest.mark.parametrize("refresh", [False, True])
@pytest.mark.parametrize(("output", "uncounted"), [(5, 0), (None, 1)])
def test_an_unpriced_request_is_counted_if_it_has_its_counts(refresh, output, uncounted):
    session = warm()
    run(session, send(1, refresh=refresh), replace(READ, output_tokens=output), bill=UNKNOWN)
    assert session.totals.uncounted_calls == uncounted


@pytest.mark.parametrize("usages", [(WRITTEN, SILENT), (SILENT, WRITTEN)])
def test_a_cache_that_once_gave_counts_is_remembered_to_give_them(usages):
    assert baseline_of(after(*((send(), usage) for usage in usages))).ever_reported


@pytest.mark.parametrize(
    ("sent", "usage", "empty_reads", "toolset_misses"),
    [
        (send(1), WRITTEN, 1, 0),
        (send(1), NEITHER, 1, 0),
        (send(1), used(500, 1500), 0, 0),
        (send(1, system="New"), WRITTEN, 0, 0),
        (send(1, tools=("read", "ls")), WRITTEN, 0, 1),
        (send(1, tools=("read", "ls")), READ, 0, 0),
    ],
)
def test_a_miss_adds_only_to_the_run_of_its_own_kind(sent, usage, empty_reads, toolset_misses):
    baseline = baseline_of(after((send(), WRITTEN), (sent, usage)))
    assert (baseline.empty_reads, baseline.toolset_misses) == (empty_reads, toolset_misses)


@pytest.mark.parametrize(
    ("cached", "more", "dropped"),
    [
        (("Hi", "think", "result", "Done"), ("Next",), 4),
        (("Hi", "Yes?", "Go", "think", "result", "Done"), ("Next",), 4),
        (("result", "think", "result"), ("Done", "Next"), 3),
        (("Hi", "think", "result"), ("Done", "result"), 0),
        (("Hi", "Call", "result"), ("Done", "Next"), 0),
    ],
)
def test_a_users_turn_drops_the_thinking_of_the_loop_before_it(cached, more, dropped):
    rules = structs.replace(PROMISED, drops_old_thinking=True)
    session = after((send(said=cached, rules=rules), WRITTEN))
    comparison = look_ahead(session, send(1, said=(*cached, *more), rules=rules))
    assert comparison.thinking_dropped_from == dropped


@pytest.mark.parametrize(
    ("retry", "declared_again", "excused"),
    [
        ({"system": "New", "said": TALK}, False, True),
        ({"system": "New"}, False, True),
        ({"system": "Newer", "said": TALK}, False, False),
        ({"system": "Newer", "said": TALK}, True, True),
    ],
)
def test_a_failed_request_keeps_its_excuse_only_for_the_same_change(retry, declared_again, excused):
    journal.compacted(session := warm(), 1)
    run(session, send(2, system="New", said=TALK), Usage(), "failed")
    if declared_again:
        journal.compacted(session, 3)
    assert bool(look_ahead(session, send(4, **retry)).declared) is excused


def test_a_compaction_is_not_spent_on_a_failed_request_from_before_it():
    journal.compacted(session := warm(), 1)
    run(session, send(2), Usage(), "failed")
    assert run(session, send(3, system="Summary"), WRITTEN).cause == "declared"


def test_a_declaration_made_while_a_call_is_in_flight_waits_for_the_next_one():
    comparison = ledger.begin(session := warm(), sent := send(1))
    journal.compacted(session, 2)
    ledger.end(session, sent, comparison, Ending(status="done", usage=READ))
    assert run(session, send(3, said=("Summary",)), WRITTEN).cause == "declared"


def test_a_compaction_excuses_one_change_and_not_a_minute_of_them():
    journal.compacted(session := warm(), 1)
    assert [str(entry) for entry in session.journal] == ["compaction"]
    causes = [run(session, send(2, system=text), WRITTEN).cause for text in ("New", "Newer")]
    assert causes == ["declared", "changed"]


def test_a_compaction_before_the_first_call_excuses_nothing_after_it():
    journal.compacted(session := Session(), 0)
    run(session, send(1), WRITTEN)
    assert run(session, send(2, system="New"), WRITTEN).cause == "changed"


def test_a_compaction_does_not_bring_back_an_old_note():
    journal.record(session := Session(), "memory", "", 0)
    journal.compacted(session, 1000)
    assert [entry.source for entry in session.declared] == ["compaction"]


def test_a_note_in_the_journal_is_one_short_line():
    journal.record(session := Session(), "a\n" * 5000, "b\n" * 5000, 0)
    note = str(*session.journal)
    assert len(note) < 420 and "\n" not in note


def test_a_recordings_entries_are_restored_once():
    entries = [
        Invalidation(at=1, source="compaction", detail="", once=True),
        Invalidation(at=2, source="memory", detail="saved"),
    ]
    session = Session()
    for _ in range(2):
        journal.restore(session, entries)
    assert (session.journal, session.declared, session.declarations) == (entries, entries[:1], 1)
