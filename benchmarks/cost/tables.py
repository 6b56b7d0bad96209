"""Bills as Markdown tables."""

from collections.abc import Iterable, Mapping

from benchmarks.cost.bill import Bill
from benchmarks.cost.contenders import OURS, PEERS

# By column, then by contender.
Results = Mapping[str, Mapping[str, Bill]]

_PEERS = [name for peer in PEERS for name in peer.options]


def dollars(results: Results) -> str:
    names = next(iter(results.values()))
    rows = ([name, *(f"{bills[name].dollars:.4f}" for bills in results.values())] for name in names)
    return table(["Dollars", *results], rows)


def margins(results: Results) -> str:
    """warmwire against the floor, and against each column's cheapest peer."""
    pairs = [("warmwire", "floor")]
    pairs += [(name, "best peer") for name in OURS]
    rows = (
        [f"{name} / {other}", *(_margin(bills, name, other) for bills in results.values())]
        for name, other in pairs
    )
    return table(["Difference", *results], rows)


def _margin(bills: Mapping[str, Bill], name: str, other: str) -> str:
    theirs = min(bills[each].dollars for each in (_PEERS if other == "best peer" else [other]))
    ratio = bills[name].dollars / theirs
    return "tie" if ratio == 1 else f"{ratio - 1:+.1%}"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
