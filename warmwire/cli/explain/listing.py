"""Every turn, as tables or as JSON. Both are written a piece at a time."""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

from rich.text import Text

from warmwire.adapters.observe.explain.findings import Findings, JudgedCall
from warmwire.cli import display
from warmwire.domain.bill import cost_fields
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.text import counted, one_line

_NO_ADVICE = "No lifetime advice: that takes a known lifetime and price, and a cacheable prompt."
_ROWS_IN_A_TABLE = 1000


def print_turns(findings: Findings, *, fold_single_calls: bool) -> None:
    """A table for each conversation. Those of one call can share a table at the end."""
    for conversation in findings.conversations:
        if fold_single_calls and conversation.turns == 1:
            continue
        summary = conversation.summary
        display.say(f"\nSession {one_line(conversation.session_id)}", "bold")
        _print_tables(findings.turns.group(conversation.session_id))
        display.say(str(summary))
        display.say(str(summary.advice or _NO_ADVICE))
    if fold_single_calls and any(one.turns == 1 for one in findings.conversations):
        display.say("\nSingle calls", "bold")
        singles = (one.session_id for one in findings.conversations if one.turns == 1)
        _print_tables(turn for name in singles for turn in findings.turns.group(name))


def print_json(findings: Findings) -> None:
    as_json = display.as_json
    sessions = (f"{as_json(c.session_id)}: {as_json(c.summary)}" for c in findings.conversations)
    _write_joined('{"turns": [', (as_json(_fields(turn)) for turn in findings.turns))
    _write_joined('], "sessions": {', sessions)
    print(f'}}, "skipped": {findings.logs.skipped.total()}}}', flush=True)
    for omission in findings.logs.omissions():
        display.note(f"warmwire: {omission}")
    if uncounted := findings.totals.without_usage:
        display.note(f"warmwire: the log holds no token counts for {counted(uncounted, 'call')}")


def _print_tables(turns: Iterable[JudgedCall]) -> None:
    remaining = iter(turns)
    while batch := list(islice(remaining, _ROWS_IN_A_TABLE)):
        display.print_table(display.TURN_COLUMNS, map(_row, batch))
        for turn in batch:
            if turn.error:
                display.say(f"Turn {turn.number}: {turn.complaint}")
            elif turn.report and turn.report.status == "miss":
                display.explain_miss(turn.number, turn.report)


def _row(turn: JudgedCall) -> list[str | Text]:
    label = f"failed: {turn.error}" if turn.error else "keep-warm" if turn.refresh else None
    return display.usage_row(
        turn.number, turn.usage, turn.bill, turn.report or CacheReport(), label
    )


def _fields(turn: JudgedCall) -> dict[str, Any]:
    provider, _, model = turn.target.partition("/")
    head = {"session_id": turn.session_id, "provider": provider, "model": model}
    outcome = {"error": turn.error} if turn.error else {"cache": turn.report}
    return head | {"usage": turn.usage, **cost_fields(turn.bill)} | outcome


def _write_joined(opening: str, items: Iterable[str]) -> None:
    sys.stdout.write(opening)
    for number, item in enumerate(items):
        sys.stdout.write(f", {item}" if number else item)
