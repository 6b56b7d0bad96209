"""Draws each conversation in a line: a bar for each prompt's size, and a letter under each miss."""

import math
import re

from rich.text import Text

from warmwire.adapters.observe.explain.findings import Findings, JudgedConversation, Mark
from warmwire.cli.display import drawable
from warmwire.cli.explain import page
from warmwire.domain.bill import Bill
from warmwire.domain.text import counted

_BARS = "▁▂▃▄▅▆▇█"
# A cause is marked by its first letter, unless another has that.
_LETTERS = {"switched": "m"}
_LONGEST_NAME = 26
_UUID = re.compile("([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_AGENT_ID = re.compile(r"(/agent-\w{8})\w+$")


def print_conversations(findings: Findings) -> None:
    if not (shown := findings.largest):
        return
    page.heading("Conversations")
    causes: set[str] = set()
    for conversation in sorted(shown, key=lambda one: one.first_turn):
        _print_label(conversation)
        causes |= _print_bars(conversation)
    _print_rest(findings, shown)
    key = "".join(f", {_letter(cause)} {cause}" for cause in sorted(causes))
    page.sentence(drawable(f"Key: ▁▄█ prompt size{key}"), "dim")


def _print_label(conversation: JudgedConversation) -> None:
    summary = conversation.summary
    model = max(conversation.targets, key=conversation.targets.__getitem__).partition("/")[2]
    facts = [counted(conversation.calls, "call"), page.ending(model, 30)]
    if others := len(conversation.targets) - 1:
        facts[-1] += f" and {others} more"
    if summary.cost is not None:
        facts.append(str(summary.bill))
    name = _AGENT_ID.sub(r"\1", _UUID.sub(r"\1", conversation.session_id))
    page.line(f"  {page.ending(name, _LONGEST_NAME)}", (f"  {', '.join(facts)}", "dim"))


def _print_bars(conversation: JudgedConversation) -> set[str]:
    """Where there are more turns than columns, a bar stands for several. Gives the causes drawn."""
    each = math.ceil(conversation.turns / (page.width() - 4))
    marks = conversation.marks()
    picked = [max(marks[at : at + each], key=_prominence) for at in range(0, len(marks), each)]
    tallest = max(mark.tokens for mark in picked) or 1
    bars, letters = Text(), Text(style="bold red")
    for mark in picked:
        height = round((len(_BARS) - 1) * mark.tokens / tallest)
        bars.append(
            drawable(_BARS[height]), "red" if mark.cause else "green" if mark.hit else "dim"
        )
        letters.append(_letter(mark.cause or " "))
    page.line("    ", bars)
    if letters.plain.strip():
        page.line("    ", letters)
    return {mark.cause for mark in picked if mark.cause}


def _letter(cause: str) -> str:
    return _LETTERS.get(cause, cause[0])


def _prominence(mark: Mark) -> tuple[bool, int, int]:
    return bool(mark.cause), mark.lost_tokens, mark.tokens


def _print_rest(findings: Findings, shown: list[JudgedConversation]) -> None:
    total = findings.totals
    if not (rest := total.conversations - len(shown)):
        return
    calls = total.calls - sum(one.calls for one in shown)
    what = counted(rest, "single call")
    if calls > rest:
        what = f"{counted(rest, 'smaller one')} with {counted(calls, 'call')}"
    cost = total.sums.cost - sum(one.session.totals.cost for one in shown)
    unpriced = total.sums.unpriced_calls - sum(one.session.totals.unpriced_calls for one in shown)
    bill = Bill(cost, not unpriced)
    page.line(f"  and {what}", (f"  {bill}" if bill.known else "", "dim"))
