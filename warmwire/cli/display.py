"""Output. Text from a model, a vendor or a file is never read as markup or as escapes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from typing import Any

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from warmwire.domain.bill import Bill, dollars
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.result import Result
from warmwire.domain.text import one_line, printable
from warmwire.domain.usage import Usage, hit_ratio

TURN_COLUMNS = ("turn>", "read>", "written>", "uncached>", "cost>", "cached", "verdict")
_BAR_WIDTH = 10
# Wide enough that a pipe gets whole rows.
_PIPE_WIDTH = 200
_IN_ASCII = str.maketrans("▁▂▃▄▅▆▇█░…", "_.-:=+*#.~")


def drawable(text: str) -> str:
    """`text` with its bars in ASCII, where the output's encoding has no others."""
    return (
        text
        if (sys.stdout.encoding or "utf").lower().startswith("utf")
        else text.translate(_IN_ASCII)
    )


def console() -> Console:
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def say(text: str, style: str = "") -> None:
    """A terminal gets lines that break between words, and a pipe gets them whole."""
    console().print(Text(printable(text), style), soft_wrap=not sys.stdout.isatty())


def note(text: str) -> None:
    print(one_line(text, 2000), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances a bar. The bar is on stderr, and only in a terminal."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


def as_json(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value))


def print_json(value: Any) -> None:
    print(as_json(value), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """A column whose name ends in `>` is aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name in columns:
        justify: Any = "right" if name.endswith(">") else "left"
        table.add_column(name.removesuffix(">"), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(one_line(cell)) for cell in row))
    console().print(table)


def tokens(count: int | None) -> str:
    return "-" if count is None else f"{count:,}"


def money(amount: Bill | Decimal | None) -> str:
    """An amount for a table's cell. One that may be more ends in `+`."""
    bill = amount if isinstance(amount, Bill) else Bill.of(amount)
    return "-" if bill.cost is None else dollars(bill.known) + ("" if bill.is_whole else "+")


def turn_row(number: int, result: Result) -> list[str | Text]:
    return usage_row(number, result.usage, result.bill, result.cache)


def usage_row(
    number: int, usage: Usage, bill: Bill, report: CacheReport, label: str | None = None
) -> list[str | Text]:
    ratio = hit_ratio(usage)
    filled = round((ratio or 0) * _BAR_WIDTH)
    share = "" if ratio is None else f" {ratio:4.0%}"
    verdict = label or " ".join(filter(None, (report.status, report.cause, report.path)))
    return [
        str(number),
        tokens(usage.cache_read_input_tokens),
        tokens(usage.cache_write_input_tokens),
        tokens(usage.non_cached_input_tokens),
        money(bill),
        Text.assemble(
            (drawable("█") * filled, "green"), (drawable("░") * (_BAR_WIDTH - filled), "dim"), share
        ),
        Text(one_line(verdict), "bold red" if report.alarm else ""),
    ]


def explain_miss(number: int, report: CacheReport) -> None:
    say(f"Turn {number}: {report}", "red" if report.alarm else "")
    if report.offset is not None:
        say(f"  before: {report.before!r}\n  after:  {report.after!r}")
