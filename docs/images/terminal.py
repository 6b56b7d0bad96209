"""Draws lines of styled text as a picture of a terminal."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from rich.console import Console
from rich.style import Style
from rich.text import Text

CELL_WIDTH, LINE_HEIGHT, MARGIN = 8.5, 19, 18
PLAIN, DIM = "#e6edf3", "#9198a1"
COLOURS = {1: "#ff9492", 2: "#56d364"}  # By ANSI number: red and green.


def draw(lines: Sequence[Text], columns: int, path: Path) -> None:
    width, height = columns * CELL_WIDTH + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    rows = (
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}" xml:space="preserve">'
        f"{spans(line)}</text>\n"
        for number, line in enumerate(lines, start=1)
    )
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n{"".join(rows)}</svg>\n',
        encoding="utf-8",
    )


def spans(line: Text) -> str:
    pieces = line.render(Console())
    return "".join(f"<tspan {look(p.style or Style())}>{escape(p.text)}</tspan>" for p in pieces)


def look(style: Style) -> str:
    colour = COLOURS.get(style.color.number) if style.color else None
    fill = f'fill="{colour or (DIM if style.dim else PLAIN)}"'
    return f'{fill} font-weight="bold"' if style.bold else fill


def output_of(*arguments: str) -> list[Text]:
    """What a warmwire command prints, with its colours."""
    environment = os.environ | {"PYTHONUTF8": "1", "FORCE_COLOR": "1", "TERM": "xterm"}
    environment.pop("NO_COLOR", None)
    command = [sys.executable, "-m", "warmwire", *arguments]
    output = subprocess.check_output(command, encoding="utf-8", env=environment)
    return list(Text.from_ansi(output.rstrip()).split(allow_blank=True))
