"""A sync client that was opened before a fork, as under gunicorn's `--preload`."""

import os

import pytest

from tests.command import python
from tests.server import certified, relay_to, serving
from warmwire import testing

pytestmark = [pytest.mark.long, pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")]

OPENING = """
import gc, os, sys, warnings, warmwire as ww
from warmwire import sync, testing

warnings.filterwarnings("ignore", ".*multi-threaded")
HI = ww.Request("Hi", session_id="s")
client = sync.connect(record=os.environ.get("RECORD"))
provider, sessions = client.provider("anthropic/m"), client.sessions
provider.execute(HI)
"""
BOTH_GO_ON = """
client.registry.register(testing.FakeProvider(["Mine"], id="mine"))
tenant = client.for_tenant("t", keys={"anthropic": "tenant-key"})
tenant.registry.register(testing.FakeProvider(["Theirs"], id="theirs"))
tenants, stream = tenant.provider("anthropic/m"), provider.stream(HI)
for ending in ("unused", "left open", "closed"):
    if not os.fork():
        if ending != "unused":
            assert provider.stream(HI).collect().text and tenants.execute(HI).text
            assert [tenant.provider(n).execute(HI).text for n in ("mine", "theirs")] == [
                "Mine", "Theirs"
            ]
            assert sessions.summary("s").calls and client.catalog.max_output_tokens("openai", "m")
            try:
                sys.exit(next(stream))
            except RuntimeError as error:
                assert "fork" in str(error)
        if ending == "closed":
            client.close()
        del client, provider, sessions, tenant, tenants, stream
        gc.collect()
        sys.exit()
    assert os.wait()[1] == 0
    assert provider.execute(HI).attempts == 1
stream.collect()
print(sessions.summary("s").calls)
client.close()
"""
PARENT_LEAVES = """
(from_parent, to_child), (from_child, to_parent) = os.pipe(), os.pipe()
if not os.fork():
    provider.execute(HI)
    os.write(to_parent, b".")
    os.read(from_parent, 1)
    provider.execute(HI)
    os._exit(0)
os.read(from_child, 1)
client.close()
os.write(to_child, b".")
os.wait()
with sync.connect() as client:
    print(client.sessions.summary("s").calls)
"""


async def run(script, tmp_path, **env):
    tls = certified(tmp_path / "ca.pem")
    async with serving(relay_to(testing.SimulatedVendor()), tls) as server:
        env |= {
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "key",
            "SSL_CERT_FILE": str(tmp_path / "ca.pem"),
            "WARMWIRE_SESSION_STORE_TIMEOUT": "30",
        }
        done = await python("-c", OPENING + script, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout), server.connections


@pytest.mark.parametrize(
    ("http", "store"), [("httpx", "memory"), ("aiohttp", "sqlite"), ("httpx", "redis")]
)
async def test_children_use_connections_of_their_own_and_leave_the_parents_alone(
    tmp_path, request, http, store
):
    url = {"memory": "memory://", "sqlite": f"sqlite:///{tmp_path}/s.db"}.get(store)
    url = url or request.getfixturevalue("redis").url
    seen = await run(BOTH_GO_ON, tmp_path, WARMWIRE_HTTP=http, WARMWIRE_SESSION_STORE=url)
    assert seen == (5 if store == "memory" else 7, 3)


async def test_a_child_loses_no_totals_and_no_traffic_when_its_parent_closes(tmp_path):
    store, record = f"sqlite:///{tmp_path}/s.db", str(tmp_path / "calls.json")
    calls, _ = await run(PARENT_LEAVES, tmp_path, WARMWIRE_SESSION_STORE=store, RECORD=record)
    assert calls == 3
    saved = [path.read_text().count('"body_digest"') for path in tmp_path.glob("calls*.json")]
    assert sorted(saved) == [1, 2]
