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
    return f"{value:.{(value < 10) + (value < 100)}f} {unit}"


def ratio(row: Row, ours: Contender) -> str:
    """Rounded down, so that a miss never reads as the target."""
    return f"{int(row.ratio(ours) * 10) / 10}{TIMES}"


def markdown(rows: Sequence[Row]) -> str:
    sections = ["### Against the targets", _ratios(rows)]
    for dialect, group in groupby(rows, lambda row: row.dialect):
        sections += [f"### CPU on `{dialect}`", _figures(list(group))]
    return "\n\n".join(sections)


def _ratios(rows: Sequence[Row]) -> str:
    def judged(row: Row, ours: Contender) -> str:
        met = row.ratio(ours) >= row.workload.target
        if row.workload.streams > 1:
            peers = [c for c in row.samples if c.aiohttp == ours.aiohttp]
            if met and min(peers, key=row.peak_bytes) != ours:
                return f"{ratio(row, ours)}, **missed on memory**"
        return ratio(row, ours) if met else f"{ratio(row, ours)}, **missed**"

    return _table(
        ["Workload", "Dialect", "Target", "As installed", "Both on aiohttp"],
        (
            [
                row.workload.title,
                f"`{row.dialect}`",
                f"{row.workload.target:g}{TIMES}",
                judged(row, WARMWIRE),
                ratio(row, WARMWIRE_AIOHTTP),
            ]
            for workload in dict.fromkeys(row.workload for row in rows)
            for row in rows
            if row.workload == workload
        ),
    )


def _figures(rows: Sequence[Row]) -> str:
    def line(title: str, cells: dict[Contender, str]) -> list[str]:
        return [title, *(cells.get(contender, "skipped") for contender in contenders)]

    contenders = list(max(rows, key=lambda row: len(row.samples)).samples)
    lines = []
    for row in rows:
        title = row.workload.title + (", a delta" if row.workload.per_delta else "")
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
