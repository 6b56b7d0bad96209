"""What is meant for one host reaches no other."""

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape
from warmwire.containers.networks import is_private


@pytest.mark.parametrize(
    ("variable", "has_token"),
    [("http://127.0.0.1:8", False), ("http://127.0.0.1:9/", True), ("", True)],
)
async def test_a_token_is_dropped_with_the_url_that_it_came_with(monkeypatch, variable, has_token):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", variable)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gate-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "vendor-key")
    settings = ww.Settings(vendors={"anthropic": {"base_url": "http://127.0.0.1:9/v1"}})
    async with ww.connect(settings, transport=(tape := Tape(Canned(b"", 400)))) as client:
        with pytest.raises(ww.InvalidRequestError):
            await client.provider("anthropic").execute(ww.Request("Hi"))
    sent = [tape.requests[0].headers.get(name) for name in ("authorization", "x-api-key")]
    assert sent == (["Bearer gate-token", None] if has_token else [None, "vendor-key"])


@pytest.mark.parametrize(
    ("host", "private"),
    [("llm.ai.svc", True), ("llm.ai.svc.cluster.local", True), ("llm.svc.example", False)],
)
def test_a_clusters_services_are_private(host, private):
    assert is_private(f"http://{host}:8000/v1") is private
