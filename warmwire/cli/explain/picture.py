"""Draws each conversation in a line: a bar for each prompt's size, and a letter under each miss."""

import heapq
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from rich.text import Text

from warmwire.cli.explain import page
from warmwire.cli.explain.findings import Conversation, Findings, Turn
from warmwire.cli.explain.page import number_of
from warmwire.domain.bill import FREE

_SHOWN = 6
_BARS = "▁▂▃▄▅▆▇█"
_COLOURS = {"hit": "green", "miss": "red"}
_LONGEST_NAME = 26
_UUID = re.compile("([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def print_conversations(findings: Findings) -> None:
    """The costliest of those with more than one call."""
    longer = (one for one in findings.conversations if one.turns > 1)
    shown = heapq.nlargest(_SHOWN, longer, key=_weight)
    if not shown:
        return
    page.heading("Conversations")
    causes: set[str] = set()
    for conversation in sorted(shown, key=lambda one: one.first_turn):
        _print_label(conversation)
        causes |= _print_bars(conversation, findings.turns.group(conversation.session_id))
    _print_rest(findings, shown)
    key = "".join(f", {cause[0]} {cause}" for cause in sorted(causes))
    page.sentence(f"Key: ▁▄█ prompt size{key}", "dim")


def _weight(conversation: Conversation) -> tuple[Decimal, int]:
    summary = conversation.summary
    assert summary
    return summary.cost or Decimal(0), summary.usage.input_tokens or 0


def _print_label(conversation: Conversation) -> None:
    summary = conversation.summary
    assert summary
    ((model, _),) = conversation.models.most_common(1)
    facts = [number_of(conversation.calls, "call"), page.ending(model, 30)]
    if summary.cost is not None:
        facts.append(str(summary.bill))
    name = page.ending(_UUID.sub(r"\1", conversation.session_id), _LONGEST_NAME)
    page.line(f"  {name}", (f"  {', '.join(facts)}", "dim"))


def _print_bars(conversation: Conversation, turns: Iterator[Turn]) -> set[str]:
    """Where there are more turns than columns, a bar stands for several. Gives the causes drawn."""
    each = math.ceil(conversation.turns / (page.width() - 4))
    picked = []
    while run := list(islice(turns, each)):
        picked.append(max(run, key=_prominence))
    tallest = max(turn.usage.input_tokens or 0 for turn in picked) or 1
    bars, letters = Text(), Text(style="bold red")
    for turn in picked:
        height = round((len(_BARS) - 1) * (turn.usage.input_tokens or 0) / tallest)
        bars.append(_BARS[height], _COLOURS.get(turn.report.status if turn.report else "", "dim"))
        letters.append((_cause(turn) or " ")[0])
    page.line("    ", bars)
    if letters.plain.strip():
        page.line("    ", letters)
    return set(filter(None, map(_cause, picked)))


def _cause(turn: Turn) -> str:
    return (turn.report.cause if turn.report else None) or ""


def _prominence(turn: Turn) -> tuple[bool, int, int]:
    lost = turn.report.lost_tokens if turn.report else None
    return bool(_cause(turn)), lost or 0, turn.usage.input_tokens or 0


def _print_rest(findings: Findings, shown: list[Conversation]) -> None:
    total = findings.totals
    if not (rest := total.conversations - len(shown)):
        return
    calls = total.calls - sum(one.calls for one in shown)
    what = number_of(rest, "single call")
    if calls > rest:
        what = f"{number_of(rest, 'smaller one')} with {number_of(calls, 'call')}"
    named = {one.session_id for one in shown}
    others = (one.summary for one in findings.conversations if one.session_id not in named)
    bill = sum((summary.bill for summary in others if summary), FREE)
    page.line(f"  and {what}", (f"  {bill}" if bill.known else "", "dim"))
