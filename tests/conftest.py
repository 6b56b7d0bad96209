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


def wait_for_port(port):
    for _ in range(1000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    pytest.fail(f"nothing came up on port {port}")
