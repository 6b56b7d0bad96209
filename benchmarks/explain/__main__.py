"""Sets `warmwire explain` against a bare `json.loads` of every line, on Claude Code transcripts.

The transcripts are copies of those in the folder that is given, made in a temporary folder until
they reach the size. Each copy has its own session, line, reply and request ids and its own dates,
so no call repeats another. Every line keeps its shape, its counts and its length.

Both programs run as whole processes, in turns, in an environment that holds only the checkout's
wheel. Time is CPU time, user and system, as the median of the rounds. Memory is the peak resident
size.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks import uv

_ID = re.compile(rb'((?:[uU]uid|"sessionId|"requestId|"id)": ?"(?:[a-z]+_)?)[\w-]{5}')
_DAY = re.compile(rb'(?<="timestamp":")\d{4}-\d\d-\d\d')
_BARE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as file:
        for line in file:
            json.loads(line)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def fill(folder: Path, samples: Path, size: int) -> None:
    texts = {path.relative_to(samples): path.read_bytes() for path in samples.rglob("*.jsonl")}
    if not texts:
        raise SystemExit(f"{samples} holds no transcripts")
    for copy in range(-(-size // sum(map(len, texts.values())))):
        for name, text in texts.items():
            (path := folder / f"project-{copy}" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_renewed(text, copy))


def _renewed(text: bytes, copy: int) -> bytes:
    def later(day: re.Match[bytes]) -> bytes:
        return str(date.fromisoformat(day[0].decode()) + timedelta(copy)).encode()

    return _DAY.sub(later, _ID.sub(rb"\g<1>%05x" % copy, text))


def measure(python: Path, home: Path, *arguments: str | Path) -> Run:
    environment = {"HOME": str(home), "WARMWIRE_OFFLINE": "1"}
    command = [python, "-P", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Run(usage.ru_utime + usage.ru_stime, kilobytes / 1000, output)


def installed(folder: Path) -> Path:
    uv.run("build", "--wheel", "--out-dir", folder, Path(__file__).parents[2])
    uv.install(python := uv.python_of(folder, "warmwire"), *folder.glob("*.whl"))
    return python


def row(python: Path, samples: Path, megabytes: int, rounds: int) -> str:
    with tempfile.TemporaryDirectory() as temporary:
        home, logs = Path(temporary, "home"), Path(temporary, "projects")
        fill(logs, samples, megabytes * 10**6)
        programs = [("-c", _BARE), ("-m", "warmwire", "explain")]
        turns = [
            [measure(python, home, *program, logs) for program in programs] for _ in range(rounds)
        ]
    bare, ours = (
        statistics.median(run.seconds for run in runs) for runs in zip(*turns, strict=True)
    )
    calls = turns[0][1].output.splitlines()[1].split()[0]
    peak = max(run.megabytes for _, run in turns)
    cells = f"{calls} | {bare:.2f} s | {ours:.2f} s | {ours / bare:.2f} | {peak:.0f} MB"
    return f"| {megabytes} MB | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.explain", description=__doc__)
    parser.add_argument("samples", type=Path, help="a folder of Claude Code transcripts")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[130, 520])
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    print("| Transcripts | Calls | `json.loads` | `explain` | Ratio | Peak memory |")
    print("| ---: " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        python = installed(Path(folder))
        for megabytes in given.megabytes:
            print(row(python, given.samples, megabytes, given.rounds), flush=True)


if __name__ == "__main__":
    main()
