"""Runs a peer against a loopback server that plays the script and keeps what it is sent."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.cost.contenders import Peer
from benchmarks.cost.workloads import MODEL, WORKLOADS, Turn, conversation

_ROOT = Path(__file__).parents[2]
# The peer's whole environment: no key or proxy gets in, and its own look-ups are off.
_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads a .env file.
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
}


@dataclass
class Capture:
    contender: str
    workload: str
    bodies: list[bytes] = field(default_factory=list)


def capture(peer: Peer, python: Path, seed: int) -> list[Capture]:
    captures = [Capture(name, workload) for name in peer.options for workload in WORKLOADS]
    with _serving(captures, seed) as url:
        jobs = [
            (f"{url}/{number}", peer.options[each.contender], each.workload, seed)
            for number, each in enumerate(captures)
        ]
        subprocess.run(
            [python, "-m", f"benchmarks.cost.peers.{peer.module}"],
            input=json.dumps(jobs).encode(),
            cwd=_ROOT,
            env=_ENVIRONMENT,
            check=True,
        )
    return captures


@contextmanager
def _serving(captures: list[Capture], seed: int) -> Iterator[str]:
    scripts = [iter(conversation(each.workload, seed).turns) for each in captures]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            number = int(self.path.split("/")[1])
            captures[number].bodies.append(self.rfile.read(int(self.headers["content-length"])))
            reply = _reply(next(scripts[number]))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _reply(turn: Turn) -> bytes:
    calls = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.args} for c in turn.calls]
    message = {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [{"type": "text", "text": turn.text}, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    return json.dumps(message).encode()
