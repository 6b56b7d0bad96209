import fcntl
import shutil
import socket
import subprocess
import time

import pytest

from tests.server import free_port


@pytest.fixture
def redis(tmp_path):
    """A Redis of the test's own: the process, with its URL as `.url`."""
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on PATH")
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_port(port)
            process.url = f"redis://127.0.0.1:{port}"
            yield process
        finally:
            process.kill()


@pytest.fixture
def llamacpp_alone(tmp_path_factory):
    """Keeps other workers off the server, whose cache holds only its last request."""
    with open(tmp_path_factory.getbasetemp().parent / "llamacpp.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def wait_for_port(port):
    for _ in range(1000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    pytest.fail(f"nothing came up on port {port}")
