"""Measure the client CPU of warmwire and its peers against a loopback server."""

import argparse
import resource
import sys
from functools import partial
from pathlib import Path
from typing import get_args

from platformdirs import user_cache_path

from benchmarks.cpu import chart, conditions, processes, rounds, tables
from benchmarks.cpu.contenders import Peers
from benchmarks.cpu.environments import ROOT, Environments
from benchmarks.cpu.workloads import MODELS, WORKLOADS

_PAGE = ROOT / "docs/performance.md"
_CHART = ROOT / "docs/images/cpu.svg"
_BEGIN, _END = "<!-- begin generated -->", "<!-- end generated -->"
_OPEN_FILES = 8192
_PEERS_HELP = (
    "fastest: the SDKs, and LiteLLM on Chat's histories; usual: pydantic-ai and LiteLLM too, "
    "except on call and crowd, where they take minutes; all: everyone everywhere"
)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--write", action="store_true", help="refresh the table and the chart in docs/")
    add("--workload", action="append", choices=WORKLOADS, help="run only this; may be repeated")
    add("--dialect", action="append", choices=MODELS, help="run only this")
    add("--peers", choices=get_args(Peers), default="usual", help=_PEERS_HELP)
    add("--tiny", action="store_true", help="only install, and check every row at a tiny size")
    add("--seconds", type=float, default=1, help="CPU for each contender on each workload")
    add("--rounds", type=int, default=11, help="the most rounds that this CPU buys")
    add("--cache", type=Path, default=user_cache_path("warmwire-benchmark"), help="for installs")
    arguments = parser.parse_args()
    if arguments.write and (arguments.workload or arguments.dialect or arguments.tiny):
        parser.error("--write needs a full run")
    if not (arguments.seconds > 0 and arguments.rounds > 0):
        parser.error("--seconds and --rounds must be more than 0")
    return arguments


def _allow_many_sockets() -> None:
    """The server holds a thousand connections for each contender."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))


def _write(report: str, rows: list[rounds.Row]) -> None:
    before, _, rest = _PAGE.read_text("utf-8").partition(_BEGIN)
    _PAGE.write_text(f"{before}{_BEGIN}\n\n{report}\n\n{_END}{rest.partition(_END)[2]}", "utf-8")
    _CHART.write_text(chart.svg(rows), "utf-8")


def main() -> None:
    arguments = _arguments()
    workloads = [WORKLOADS[key] for key in arguments.workload or WORKLOADS]
    allowance = rounds.Allowance(arguments.seconds, 1 if arguments.tiny else arguments.rounds)
    if arguments.tiny:
        workloads = [workload.tiny() for workload in workloads]
    environments = Environments(arguments.cache)
    print(f"Installing into {arguments.cache}", file=sys.stderr)
    environments.install()
    _allow_many_sockets()
    rows: list[rounds.Row] = []
    with processes.server() as server:
        for dialect in arguments.dialect or MODELS:
            start = partial(processes.worker, environments, server, dialect)
            rows += rounds.run(dialect, workloads, arguments.peers, start, allowance)
    report = f"{conditions.describe(environments)}\n\n{tables.summary(rows)}"
    print(f"{tables.details(rows)}\n\n{report}")
    if arguments.write:
        _write(report, rows)


if __name__ == "__main__":
    main()
