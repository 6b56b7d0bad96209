"""Starts and stops the server and the workers."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class Server:
    plain_url: str
    tls_url: str
    authorities: Path


@contextmanager
def server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        authorities = Path(folder, "authorities.pem")
        command = [sys.executable, "-m", "benchmarks.cpu.server", str(authorities)]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            try:
                plain, tls = process.stdout.readline().split()
                yield Server(f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{tls}", authorities)
            finally:
                process.kill()


@contextmanager
def worker(
    environments: Environments, server: Server, dialect: Dialect, contender: Contender, tls: bool
) -> Iterator[Measure]:
    url = server.tls_url if tls else server.plain_url
    trust = {"SSL_CERT_FILE": str(server.authorities)} if tls else {}
    setup = json.dumps(asdict(Setup(url, dialect, contender.aiohttp)))
    python = environments.python(contender.environment)
    with subprocess.Popen(
        [python, "-m", "benchmarks.cpu.worker", contender.module, setup],
        cwd=environments.code,
        env={**_VARIABLES, **trust, "HOME": str(environments.code)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def measure(workload: Workload) -> Sample:
            assert process.stdin and process.stdout
            print(json.dumps(asdict(workload)), file=process.stdin, flush=True)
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
