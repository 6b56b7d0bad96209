"""Bearer tokens: Google's, from a made-up key file and a loopback server, and the user's own."""

import asyncio
import json
import sys
import threading
from contextlib import asynccontextmanager
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt
from google.auth.compute_engine import _metadata

import warmwire as ww
from tests.server import serving
from tests.traffic import Canned, Tape, as_json, stream_of
from warmwire import testing

GEMINI_SAYS_HI, GPT_SAYS_HI = Canned(stream_of("gemini", "Hi")), Canned(stream_of("openai", "Hi"))
KEY_FILE = "GOOGLE_APPLICATION_CREDENTIALS"


@pytest.fixture(autouse=True)
def no_metadata_server(monkeypatch):
    """Older releases of google-auth ignore the variable that the root conftest.py sets."""
    monkeypatch.setattr(_metadata, "is_on_gce", lambda request: False)


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(public_exponent=65537, key_size=1024)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


class TokenService:
    """Hands out ya29.token-1, ya29.token-2 and so on, each good for an hour."""

    def __init__(self):
        self.claims = []
        self.refusal = None
        self.asked, self.open = asyncio.Event(), asyncio.Event()
        self.open.set()

    async def __call__(self, peer):
        self.claims.append(jwt.decode(parse_qs(peer.body)[b"assertion"][0], verify=False))
        self.asked.set()
        await self.open.wait()
        if self.refusal:
            return await peer.answer(json.dumps(self.refusal).encode(), 400)
        token = {"access_token": f"ya29.token-{len(self.claims)}", "expires_in": 3600}
        return await peer.answer(json.dumps(token).encode())


@pytest.fixture
async def google(private_key, tmp_path, monkeypatch):
    async with serving(service := TokenService()) as server:
        account = {
            "type": "service_account",
            "project_id": "acme",
            "client_email": "agent@acme.example",
            "private_key": private_key,
            "token_uri": server.url,
        }
        (tmp_path / "key.json").write_text(json.dumps(account))
        monkeypatch.setenv(KEY_FILE, str(tmp_path / "key.json"))
        yield service


@asynccontextmanager
async def asking(spec, tape, clock=None, **fields):
    place = {"project": "acme"} if spec == "vertex" else {"endpoint": "https://acme.example"}
    settings = ww.Settings(vendors={spec.partition("/")[0]: place | fields})
    async with ww.connect(settings, transport=tape, clock=clock or testing.FakeClock()) as client:
        yield lambda: client.provider(spec).stream(ww.Request("Hi")).collect()


def bearers(tape):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in tape.requests]


def rejection(status=401, message="Expired."):
    return as_json({"error": {"code": status, "message": message}}, status)


async def test_one_token_serves_every_caller_until_shortly_before_it_expires(google, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "billed")
    tape, clock = Tape(GEMINI_SAYS_HI), testing.FakeClock()
    async with asking("vertex", tape, clock) as ask:
        for pause in (0, 3000, 500):
            clock.advance(pause)
            await asyncio.gather(*(ask() for _ in range(10)))
    # While one call renews a token that still works, the others do not wait.
    assert bearers(tape) == ["ya29.token-1"] * 29 + ["ya29.token-2"]
    assert [claim["scope"].rpartition("/")[2] for claim in google.claims] == ["cloud-platform"] * 2
    assert tape.requests[0].headers["x-goog-user-project"] == "billed"


async def test_when_a_caller_gives_up_on_a_hung_fetch_the_next_one_asks_again():
    hung = asyncio.Event()

    async def provide():
        if not hung.is_set():
            hung.set()
            await asyncio.Event().wait()
        return "second"

    tape = Tape(GPT_SAYS_HI)
    async with asking("azure/gpt-5.5", tape, token_provider=provide) as ask:
        first, second = asyncio.create_task(ask()), asyncio.create_task(ask())
        await hung.wait()
        first.cancel()
        await second
    assert bearers(tape) == ["second"]


async def test_calls_that_are_rejected_together_share_one_new_token(google):
    tape = Tape(*[rejection()] * 5, GEMINI_SAYS_HI)
    async with asking("vertex", tape) as ask:
        await asyncio.gather(*(ask() for _ in range(5)))
    assert bearers(tape) == ["ya29.token-1"] * 5 + ["ya29.token-2"] * 5


async def test_a_lasting_rejection_is_tried_once_more_and_does_not_show_the_token(google):
    tape = Tape(rejection(message="ya29.token-2 may not predict."))
    async with asking("vertex", tape) as ask:
        with pytest.raises(ww.AuthError, match="may not predict") as caught:
            await ask()
    assert len(tape.requests) == 2 and "ya29.token-2" not in str(caught.value)


async def test_a_failed_renewal_matters_only_once_the_token_has_expired(google):
    tape, clock = Tape(GEMINI_SAYS_HI), testing.FakeClock()
    async with asking("vertex", tape, clock) as ask:
        await ask()
        google.refusal = {"error": "invalid_grant", "error_description": "Key revoked."}
        clock.advance(3500)
        await ask()
        await ask()
        assert len(google.claims) == 2
        clock.advance(200)
        with pytest.raises(ww.AuthError, match=r"Key revoked.*gcloud auth"):
            await ask()
    assert bearers(tape) == ["ya29.token-1"] * 3


async def test_a_token_service_that_hangs_up_is_a_connection_error(google, tmp_path):
    async def hang_up(peer):
        peer.close()

    async with serving(hang_up) as server, asking("vertex", Tape(GEMINI_SAYS_HI)) as ask:
        account = json.loads((tmp_path / "key.json").read_text())
        (tmp_path / "key.json").write_text(json.dumps(account | {"token_uri": server.url}))
        with pytest.raises(ww.ProviderConnectionError, match="token service"):
            await ask()
    assert server.requests > 1


@pytest.mark.parametrize("content", [None, "", "{", "[]", '{"type": "service_account"}'])
async def test_missing_or_damaged_google_credentials_say_what_to_do(content, tmp_path, monkeypatch):
    if content is not None:
        monkeypatch.setenv(KEY_FILE, str(tmp_path / "key.json"))
    if content:
        (tmp_path / "key.json").write_text(content)
    async with asking("vertex", tape := Tape(GEMINI_SAYS_HI)) as ask:
        with pytest.raises(ww.AuthError, match=f"application-default login.*{KEY_FILE}") as caught:
            await ask()
    assert "\n" not in str(caught.value) and not tape.requests


async def test_google_auth_refreshes_with_its_own_request_object(monkeypatch):
    class Account:
        token, expiry, quota_project_id = "ya29.own", None, None

        def refresh(self, request):
            self.session = request.session  # Where google-auth mounts its mTLS adapter.

    monkeypatch.setattr("google.auth.default", lambda scopes: (Account(), None))
    async with asking("vertex", tape := Tape(GEMINI_SAYS_HI)) as ask:
        await ask()
    assert bearers(tape) == ["ya29.own"]


async def test_without_google_auth_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    async with asking("vertex", Tape(GEMINI_SAYS_HI)) as ask:
        with pytest.raises(ww.AuthError, match=r"install warmwire\[vertex\]"):
            await ask()


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({}, {"authorization": "Bearer entra"}),
        ({"token_provider": lambda: "own"}, {"authorization": "Bearer own"}),
        ({"api_key": "given"}, {"api-key": "given"}),
    ],
)
async def test_azure_prefers_the_settings_then_a_token_then_a_key(fields, sent, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "entra\n")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "ambient")
    async with asking("azure/gpt", tape := Tape(GPT_SAYS_HI), **fields) as ask:
        await ask()
    headers = tape.requests[0].headers
    assert {name: headers[name] for name in ("authorization", "api-key") if name in headers} == sent


async def test_without_azure_credentials_each_way_in_is_named():
    async with asking("azure/gpt", Tape(GPT_SAYS_HI)) as ask:
        with pytest.raises(ww.AuthError, match=r"_API_KEY.*AZURE_OPENAI_AD_TOKEN.*token_provider"):
            await ask()


async def test_a_token_provider_runs_off_the_loop_once_for_calls_that_wait_together():
    threads = []

    def provide():
        threads.append(threading.current_thread())
        return f"token-{len(threads)}"

    async with asking("azure/gpt", tape := Tape(GPT_SAYS_HI), token_provider=provide) as ask:
        await ask()
        await asyncio.gather(*(ask() for _ in range(10)))
    assert bearers(tape) == ["token-1"] + ["token-2"] * 10
    assert threading.current_thread() not in threads


async def test_any_vendor_takes_a_token_provider_and_it_may_be_async():
    async def provide():
        return "awaited"

    gateway = {"dialect": "openai-responses", "base_url": "https://gateway.example/v1"}
    async with asking(
        "box/gpt", tape := Tape(GPT_SAYS_HI), token_provider=provide, **gateway
    ) as ask:
        await ask()
    assert bearers(tape) == ["awaited"]


@pytest.mark.parametrize(
    ("provide", "complaint"),
    [
        (lambda: {}["login"], "token_provider failed with KeyError"),
        (lambda: ("token", 3600), "must return a string, not tuple"),
        (lambda: "", "token is empty"),
        (lambda: "two\nlines", "one line"),
    ],
)
async def test_a_token_provider_that_gives_no_token_is_named(provide, complaint):
    async with asking("azure/gpt", Tape(GPT_SAYS_HI), token_provider=provide) as ask:
        with pytest.raises(ww.AuthError, match=complaint):
            await ask()
