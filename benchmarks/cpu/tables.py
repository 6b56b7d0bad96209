"""The results as Markdown."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from benchmarks.cpu.contenders import WARMWIRE, WARMWIRE_AIOHTTP, Contender
from benchmarks.cpu.rounds import Row

TIMES = "\N{MULTIPLICATION SIGN}"


def figure(row: Row, contender: Contender) -> str:
    seconds = row.cpu(contender) / (row.workload.deltas if row.workload.per_delta else 1)
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    value = seconds * scale
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:.{decimals}f} {unit}"


def ratio(row: Row, ours: Contender, peer: Contender) -> str:
    """The peer's CPU over ours, rounded down."""
    return f"{int(row.cpu(peer) / row.cpu(ours) * 10) / 10}{TIMES}"


def summary(rows: Sequence[Row]) -> str:
    """The page's table: for each dialect and HTTP library, the ratio and then warmwire's CPU."""

    def cells(row: Row) -> list[str]:
        installed, on_aiohttp = row.fastest_peer(aiohttp=False), row.fastest_peer(aiohttp=True)
        ratios = (ratio(row, WARMWIRE_AIOHTTP, peer) for peer in (installed, on_aiohttp))
        return [
            f"**{ratio(row, WARMWIRE, installed)}** {figure(row, WARMWIRE)}",
            "**{}** ({}) {}".format(*ratios, figure(row, WARMWIRE_AIOHTTP)),
        ]

    lines: dict[str, list[str]] = {}
    for row in rows:
        lines.setdefault(_title(row), []).extend(cells(row))
    dialects = dict.fromkeys(row.dialect.partition("-")[2].title() for row in rows)
    return _table(
        ["Workload", *(name for d in dialects for name in (d, f"{d}, aiohttp"))],
        ([title, *line] for title, line in lines.items()),
    )


def details(rows: Sequence[Row]) -> str:
    """Every contender's CPU, with its number of rounds in brackets, and peak memory."""
    return "\n\n".join(
        f"CPU on `{dialect}`:\n\n{_figures(list(group))}"
        for dialect, group in groupby(rows, lambda row: row.dialect)
    )


def _title(row: Row) -> str:
    return row.workload.title + (", a delta" if row.workload.per_delta else "")


def _figures(rows: Sequence[Row]) -> str:
    def line(title: str, cells: dict[Contender, str]) -> list[str]:
        return [title, *(cells.get(contender, "skipped") for contender in contenders)]

    contenders = list(max(rows, key=lambda row: len(row.samples)).samples)
    lines = []
    for row in rows:
        title = _title(row)
        cpu = {c: f"{figure(row, c)} ({len(samples)})" for c, samples in row.samples.items()}
        lines.append(line(title, cpu))
        if row.workload.streams > 1:
            peaks = {c: f"{row.peak_bytes(c) / 1e6:.0f} MB" for c in row.samples}
            lines.append(line(f"{title}, peak memory", peaks))
    return _table(["Workload", *(contender.name for contender in contenders)], lines)


def _table(header: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *lines)
    )
