"""Draws the output of `warmwire demo` as demo.svg."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from docs.images.terminal import draw, output_of

COLUMNS = 88

if __name__ == "__main__":
    lines = [Text("$ warmwire demo"), *output_of("demo")]
    for line in lines:
        line.rstrip()
    rows = [row for line in lines for row in line.wrap(Console(), COLUMNS)]
    draw(rows, COLUMNS, Path(__file__).with_name("demo.svg"))
