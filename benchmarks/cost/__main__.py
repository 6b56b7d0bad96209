"""Replay a file of real sessions; or, with no file, compare with peers on scripted workloads."""

import argparse
import asyncio
import sys
from collections import defaultdict
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks import uv
from benchmarks.cost import tables
from benchmarks.cost.capture import capture
from benchmarks.cost.compare import compare
from benchmarks.cost.contenders import PEERS
from benchmarks.cost.sessions import traces
from benchmarks.cost.sessions.report import report, report_summaries
from benchmarks.cost.workloads import MINUTE, WORKLOADS, conversation, with_pauses

_SWEEP_MINUTES = (2, 6, 10, 20, 30, 45, 55, 90)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cost", description=__doc__)
    add = parser.add_argument
    add("sessions", nargs="?", type=Path, help="a file of sessions, in JSON Lines")
    add("--summaries", action="store_true", help="replay at the real size, with summaries")
    add("--seed", type=int, default=1, help="picks the sizes and gaps of the workloads")
    add("--cache", type=Path, default=user_cache_path("warmwire-benchmark"), help="environments")
    arguments = parser.parse_args()
    if arguments.sessions is None and arguments.summaries:
        parser.error("--summaries needs a file of sessions")
    if arguments.sessions is None:
        _compare_with_peers(arguments.seed, arguments.cache)
        return
    try:
        sessions = traces.load(arguments.sessions)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    print(*(report_summaries if arguments.summaries else report)(sessions), sep="\n\n")


def _compare_with_peers(seed: int, cache: Path) -> None:
    bodies: dict[str, dict[str, list[bytes]]] = defaultdict(dict)
    for peer in PEERS:
        print(f"Running {peer.pins[0]}", file=sys.stderr)
        python = uv.python_of(cache, f"cost-{peer.module}")
        uv.install(python, *peer.pins)
        for each in capture(peer, python, seed):
            bodies[each.workload][each.contender] = each.bodies

    workloads = {
        name: asyncio.run(compare(conversation(name, seed), bodies[name])) for name in WORKLOADS
    }
    paused = conversation("pauses", seed)
    sweep = {
        f"{n} min": asyncio.run(compare(with_pauses(paused, n * MINUTE), bodies["pauses"]))
        for n in _SWEEP_MINUTES
    }
    for title, results in (("Workloads", workloads), ("Length of each pause", sweep)):
        print(f"## {title}: simulated input bill, seed {seed}")
        print("", tables.dollars(results), "", tables.margins(results), "", sep="\n")


if __name__ == "__main__":
    main()
