"""The overview's layout: headings, wrapped sentences and small tables, within 80 columns."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, datetime

from rich.text import Text

from warmwire.cli import display
from warmwire.domain.text import one_line

_WIDEST = 80
_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def width() -> int:
    return max(min(display.console().width, _WIDEST), _WIDEST // 2)


def heading(text: str) -> None:
    display.say(f"\n{text}", "bold")


def sentence(text: str, style: str = "", indent: int = 2) -> None:
    margin = " " * indent
    wrapper = textwrap.TextWrapper(width(), margin, margin, break_on_hyphens=False)
    display.say(wrapper.fill(one_line(text)), style)


def line(*pieces: str | Text | tuple[str, str]) -> None:
    """Pieces that hold logged text must have been through `one_line`."""
    text = Text.assemble(*pieces)
    text.rstrip()
    display.console().print(text, soft_wrap=True)


def columns(rows: Sequence[Sequence[str | Text]], aligned: str) -> None:
    """`aligned` has a `<` or a `>` for each column."""
    cells = [[Text.assemble(cell) for cell in row] for row in rows]
    for column, side in zip(zip(*cells, strict=True), aligned, strict=True):
        widest = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("right" if side == ">" else "left", widest)
    for row in cells:
        line("  ", Text("  ").join(cell for cell in row if cell))


def duration(seconds: float) -> str:
    """In its two largest units, such as `1 h 6 min`."""
    rest = round(seconds)
    parts: list[str] = []
    for size, unit in _UNITS:
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount} {unit}" if amount else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")


def ending(text: str, limit: int) -> str:
    """Logged text on one line, and only its end if it is too long."""
    text = one_line(text)
    return text if len(text) <= limit else display.drawable("…") + text[1 - limit :]
