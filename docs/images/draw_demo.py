"""Draws the output of `warmwire demo` as demo.svg."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from xml.sax.saxutils import escape

COLUMNS, LINE_HEIGHT, MARGIN = 88, 19, 18


def colour(line: str) -> str:
    return "#ff9492" if "miss" in line or line.startswith(("  before", "  after")) else "#e6edf3"


def main() -> None:
    command = [sys.executable, "-m", "warmwire", "demo"]
    output = subprocess.check_output(
        command, encoding="utf-8", env=os.environ | {"PYTHONUTF8": "1"}
    )
    rows = [
        (piece, colour(line))
        for line in ["$ warmwire demo", *output.splitlines()]
        for piece in textwrap.wrap(line, COLUMNS) or [""]
    ]
    width, height = COLUMNS * 8.5 + 2 * MARGIN, len(rows) * LINE_HEIGHT + 2 * MARGIN
    lines = (
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}" fill="{fill}" '
        'xml:space="preserve">'
        f"{escape(text)}</text>\n"
        for number, (text, fill) in enumerate(rows, start=1)
    )
    Path(__file__).with_name("demo.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">\n'
        f'<rect width="100%" height="100%" rx="8" fill="#0d1117"/>\n{"".join(lines)}</svg>\n',
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
