"""The end of the report: the settings and habits that would have saved most."""

import textwrap

from warmwire.adapters.observe.explain.remedies import savings
from warmwire.adapters.observe.explain.totals import CENT, LogTotals
from warmwire.cli.explain import page

_SHOWN = 8
_CEILING = '"Up to" is all that was lost in that way.'
_SUMMARIES = (
    "Summarising is an estimate, net of writing the summaries. It assumes that the work would "
    "have gone the same way without the detail that they lose."
)
_LIST_PRICES = "Dollars are list prices, which a subscription does not pay."


def print_advice(totals: LogTotals) -> None:
    found = [saving for saving in savings(totals.by_agent) if saving.dollars >= CENT][:_SHOWN]
    if not found and totals.summary.cost is None:
        return
    page.heading("What to do")
    amounts = [f"{'up to' if s.ceiling else 'about'} ${s.dollars:,.2f}" for s in found]
    widest = max(map(len, amounts), default=0)
    several = len({agent for agent, _ in totals.by_agent}) > 1
    for amount, saving in zip(amounts, found, strict=True):
        words = f"{saving.agent}: {saving.words}" if several and saving.agent else saving.words
        lines = textwrap.wrap(words, page.width() - widest - 4, break_on_hyphens=False)
        for number, line in enumerate(lines):
            page.line("  ", (("" if number else amount).ljust(widest), "bold green"), "  ", line)
    if not found:
        page.sentence("No setting or habit that warmwire can price would have saved much.")
    notes = [
        "The savings overlap, so they do not add up." if len(found) > 1 else "",
        _CEILING if any(saving.ceiling for saving in found) else "",
        _SUMMARIES if any(saving.remedy == "summarise" for saving in found) else "",
        _LIST_PRICES if totals.subscription else "",
    ]
    if any(notes):
        page.sentence(" ".join(filter(None, notes)), "dim")
