"""The README's chart: warmwire beside the fastest peer, one panel for each dialect."""

from collections.abc import Iterator, Sequence

from benchmarks.cpu.contenders import WARMWIRE
from benchmarks.cpu.rounds import Row
from benchmarks.cpu.tables import figure, ratio

_LABELS, _PANEL, _BAR = 205, 345, 160
_TOP, _ROW = 92, 44
_INK, _MUTED, _OURS, _PEER = "#1f2328", "#59636e", "#d9480f", "#b6bec8"


def svg(rows: Sequence[Row]) -> str:
    dialects = list(dict.fromkeys(row.dialect for row in rows))
    workloads = list(dict.fromkeys(row.workload for row in rows))
    width, height = _LABELS + _PANEL * len(dialects), _TOP + _ROW * len(workloads) + 6
    title = "Client CPU: warmwire and the fastest peer, as installed"
    note = "Shorter is better. Each pair has its own scale. The first two rows are per delta."
    shapes = [
        f"<title>{title}</title>",
        # Its own background keeps it readable on a dark page.
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        _text(16, 28, title, size=16, bold=True),
        _text(16, 48, note, fill=_MUTED),
        *(_text(_LABELS + _PANEL * n, _TOP - 12, d, bold=True) for n, d in enumerate(dialects)),
        *(_text(16, _TOP + _ROW * n + 19, w.title) for n, w in enumerate(workloads)),
    ]
    for row in rows:
        x = _LABELS + _PANEL * dialects.index(row.dialect)
        shapes += _pair(row, x, _TOP + _ROW * workloads.index(row.workload))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def _pair(row: Row, x: int, y: int) -> Iterator[str]:
    peer = row.fastest_peer(WARMWIRE)
    scale = _BAR / max(row.cpu(WARMWIRE), row.cpu(peer))
    for contender, top, colour, ink, words in (
        (WARMWIRE, y, _OURS, _INK, f"warmwire ({ratio(row, WARMWIRE)})"),
        (peer, y + 16, _PEER, _MUTED, peer.name),
    ):
        length = round(row.cpu(contender) * scale)
        yield f'<rect x="{x}" y="{top}" width="{length}" height="13" rx="2" fill="{colour}"/>'
        yield _text(x + length + 6, top + 11, f"{figure(row, contender)} {words}", 12, ink)


def _text(x: int, y: int, words: str, size: int = 13, fill: str = _INK, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{fill}"{weight}>{words}</text>'
