"""Starts and stops the server and the workers."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from benchmarks.cpu.clients import POOL, Setup
from benchmarks.cpu.contenders import Contender
from benchmarks.cpu.environments import ROOT, Environments
from benchmarks.cpu.workloads import Dialect, Workload, digest

# Nothing else is inherited, so no key, proxy or settings file of the user's reaches a worker.
_VARIABLES = {
    "WARMWIRE_OFFLINE": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "AIOHTTP_CONNECTOR_LIMIT": str(POOL["max_connections"]),
    "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": str(POOL["max_connections"]),
    "AIOHTTP_KEEPALIVE_TIMEOUT": str(POOL["keepalive_expiry"]),
}


@dataclass(frozen=True)
class Sample:
    cpu: float
    peak_bytes: int
    digest: str


Measure = Callable[[Workload], Sample]


@contextmanager
def server() -> Iterator[str]:
    command = [sys.executable, "-m", "benchmarks.cpu.server"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


@contextmanager
def worker(
    environments: Environments, url: str, dialect: Dialect, contender: Contender
) -> Iterator[Measure]:
    setup = json.dumps(asdict(Setup(url, dialect, contender.aiohttp)))
    python = environments.python(contender.environment)
    with subprocess.Popen(
        [python, "-m", "benchmarks.cpu.worker", contender.module, setup],
        cwd=environments.code,
        env={**_VARIABLES, "HOME": str(environments.code)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def measure(workload: Workload) -> Sample:
            assert process.stdin and process.stdout
            print(workload.key, file=process.stdin, flush=True)
            if not (line := process.stdout.readline()).startswith("{"):
                raise SystemExit(f"{contender.name} failed on {workload.key}. {line}")
            sample = Sample(**json.loads(line))
            if sample.digest != digest(["".join(workload.pieces())] * workload.streams):
                raise SystemExit(f"{contender.name} gave the wrong output on {workload.key}.")
            return sample

        try:
            yield measure
        finally:
            process.kill()
