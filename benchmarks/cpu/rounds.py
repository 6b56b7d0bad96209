"""Runs the contenders in turn, so that a noisy moment falls on all of them alike."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cache, partial

from benchmarks.cpu.contenders import WARMWIRE, Contender, Peers, contenders
from benchmarks.cpu.processes import Measure, Sample
from benchmarks.cpu.workloads import Dialect, Workload

_FEWEST_ROUNDS = 3
# A round that takes this many times the allowance is not repeated.
_TOO_SLOW = 4

# Starts a contender's process, over TLS or not.
Start = Callable[[Contender, bool], AbstractContextManager[Measure]]


@dataclass(frozen=True)
class Allowance:
    """How much CPU each contender gets on each workload, and in how many rounds at most."""

    seconds: float
    rounds: int


@dataclass(frozen=True)
class Row:
    dialect: Dialect
    workload: Workload
    samples: dict[Contender, list[Sample]]

    def cpu(self, contender: Contender) -> float:
        return statistics.median(sample.cpu for sample in self.samples[contender])

    def peak_bytes(self, contender: Contender) -> int:
        """After the first round, as the peak would favour whoever ran fewer."""
        return self.samples[contender][0].peak_bytes

    def fastest_peer(self, *, aiohttp: bool) -> Contender:
        """Among the peers as installed, or else among those put on their aiohttp option."""
        peers = [c for c in self.samples if c.module != WARMWIRE.module and c.aiohttp == aiohttp]
        return min(peers, key=self.cpu)


def run(
    dialect: Dialect,
    workloads: Sequence[Workload],
    peers: Peers,
    start: Start,
    allowance: Allowance,
) -> Iterator[Row]:
    with ExitStack() as shared:
        shared_worker = cache(lambda contender, tls: shared.enter_context(start(contender, tls)))
        for workload in workloads:
            print(time.strftime("%X"), f"{dialect}: {workload.title}", file=sys.stderr)
            field = contenders(dialect, peers, workload)
            with ExitStack() as own:
                measures: dict[Contender, Measure]
                if workload.cold:
                    measures = {c: partial(_in_new_process, start, c) for c in field}
                elif workload.streams > 1:
                    # New processes, so that peak memory is this workload's alone.
                    measures = {c: own.enter_context(start(c, workload.tls)) for c in field}
                else:
                    measures = {c: shared_worker(c, workload.tls) for c in field}
                yield Row(dialect, workload, _interleave(measures, workload, allowance))


def _in_new_process(start: Start, contender: Contender, workload: Workload) -> Sample:
    with start(contender, workload.tls) as measure:
        return measure(workload)


def _interleave(
    measures: dict[Contender, Measure], workload: Workload, allowance: Allowance
) -> dict[Contender, list[Sample]]:
    samples: dict[Contender, list[Sample]] = {contender: [] for contender in measures}
    for turn in range(allowance.rounds):
        for contender, measure in measures.items():
            if _runs_again(samples[contender], allowance.seconds):
                samples[contender].append(measure(workload.later(turn)))
    return samples


def _runs_again(samples: list[Sample], seconds: float) -> bool:
    if len(samples) < _FEWEST_ROUNDS:
        return all(sample.cpu < seconds * _TOO_SLOW for sample in samples)
    return sum(sample.cpu for sample in samples) < seconds
