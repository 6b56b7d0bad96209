"""Runs the contenders in turn, so that a noisy moment falls on all of them alike."""

import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial

from benchmarks.cpu.contenders import Contender
from benchmarks.cpu.processes import Measure, Sample
from benchmarks.cpu.workloads import Dialect, Workload

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 11
# A round that takes this many times the allowance is not repeated.
_TOO_SLOW = 4

Start = Callable[[Contender], AbstractContextManager[Measure]]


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

    def fastest_peer(self, ours: Contender) -> Contender:
        peers = [c for c in self.samples if c.module != ours.module and c.aiohttp == ours.aiohttp]
        return min(peers, key=self.cpu)

    def ratio(self, ours: Contender) -> float:
        return self.cpu(self.fastest_peer(ours)) / self.cpu(ours)


def run(
    dialect: Dialect,
    workloads: Sequence[Workload],
    contenders: Sequence[Contender],
    start: Start,
    seconds: float,
) -> Iterator[Row]:
    with ExitStack() as shared:
        workers: dict[Contender, Measure] = {}
        for workload in workloads:
            print(f"{dialect}: {workload.title}", file=sys.stderr)
            field = [c for c in contenders if workload.key not in c.skips]
            with ExitStack() as own:
                measures: dict[Contender, Measure]
                if workload.cold:
                    measures = {c: partial(_in_new_process, start, c) for c in field}
                elif workload.streams > 1:
                    # New processes, so that peak memory is this workload's alone.
                    measures = {c: own.enter_context(start(c)) for c in field}
                else:
                    workers = workers or {c: shared.enter_context(start(c)) for c in contenders}
                    measures = {c: workers[c] for c in field}
                yield Row(dialect, workload, _interleave(measures, workload, seconds))


def _in_new_process(start: Start, contender: Contender, workload: Workload) -> Sample:
    with start(contender) as measure:
        return measure(workload)


def _interleave(
    measures: dict[Contender, Measure], workload: Workload, seconds: float
) -> dict[Contender, list[Sample]]:
    samples: dict[Contender, list[Sample]] = {contender: [] for contender in measures}
    for _ in range(_MOST_ROUNDS):
        for contender, measure in measures.items():
            if _runs_again(samples[contender], seconds):
                samples[contender].append(measure(workload))
    return samples


def _runs_again(samples: list[Sample], seconds: float) -> bool:
    if len(samples) < _FEWEST_ROUNDS:
        return all(sample.cpu < seconds * _TOO_SLOW for sample in samples)
    return sum(sample.cpu for sample in samples) < seconds
