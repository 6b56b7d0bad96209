"""The README's chart: warmwire beside the fastest peer, one panel for each dialect."""

from collections.abc import Iterator, Sequence

from benchmarks.cpu.contenders import WARMWIRE, WARMWIRE_AIOHTTP
from benchmarks.cpu.rounds import Row
from benchmarks.cpu.tables import figure

_LABELS, _PANEL, _BAR = 215, 365, 160
_TOP, _ROW, _LINE = 92, 76, 16
_INK, _MUTED, _OURS, _PEER = "#1f2328", "#59636e", "#d9480f", "#b6bec8"


def svg(rows: Sequence[Row]) -> str:
    rows = [row for row in rows if not row.workload.tls]
    dialects = list(dict.fromkeys(row.dialect for row in rows))
    workloads = list(dict.fromkeys(row.workload for row in rows))
    width, height = _LABELS + _PANEL * len(dialects), _TOP + _ROW * len(workloads) + 6
    title = "Client CPU: warmwire and the fastest peer, as installed and on aiohttp"
    note = "Shorter is better. Each group has its own scale. The first two rows are per delta."
    shapes = [
        f"<title>{title}</title>",
        # Its own background keeps it readable on a dark page.
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        _text(16, 28, title, size=16, bold=True),
        _text(16, 48, note, fill=_MUTED),
        *(_text(_LABELS + _PANEL * n, _TOP - 12, d, bold=True) for n, d in enumerate(dialects)),
        *(_text(16, _TOP + _ROW * n + 35, w.title) for n, w in enumerate(workloads)),
    ]
    for row in rows:
        x = _LABELS + _PANEL * dialects.index(row.dialect)
        shapes += _bars(row, x, _TOP + _ROW * workloads.index(row.workload))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def _bars(row: Row, x: int, y: int) -> Iterator[str]:
    peer, peer_on_aiohttp = row.fastest_peer(aiohttp=False), row.fastest_peer(aiohttp=True)
    shown = (WARMWIRE, peer, WARMWIRE_AIOHTTP, peer_on_aiohttp)
    scale = _BAR / max(map(row.cpu, shown))
    for line, contender in enumerate(shown):
        colour, ink = (_OURS, _INK) if contender.module == WARMWIRE.module else (_PEER, _MUTED)
        top, length = y + _LINE * line, round(row.cpu(contender) * scale)
        yield f'<rect x="{x}" y="{top}" width="{length}" height="13" rx="2" fill="{colour}"/>'
        yield _text(x + length + 6, top + 11, f"{figure(row, contender)} {contender.name}", 12, ink)


def _text(x: int, y: int, words: str, size: int = 13, fill: str = _INK, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{fill}"{weight}>{words}</text>'
