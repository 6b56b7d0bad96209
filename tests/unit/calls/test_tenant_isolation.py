"""What a tenant must never get from the operator or another tenant: a way in, or a provider."""

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape, stream_of
from warmwire import testing
from warmwire.adapters.calls.tracking import CacheTracker

ASK = ww.Request("Hi")
HERE = {"base_url": "http://127.0.0.1/v1"}
AWS = {"AWS_ACCESS_KEY_ID": "operator", "AWS_SECRET_ACCESS_KEY": "x", "AWS_REGION": "us-east-1"}


@pytest.mark.parametrize(
    ("spec", "fields", "environment"),
    [
        ("anthropic/claude-sonnet-5", {"api_key": "operator"}, {}),
        ("anthropic/claude-sonnet-5", {}, {"ANTHROPIC_API_KEY": "operator"}),
        ("anthropic/claude-sonnet-5", {}, {"ANTHROPIC_AUTH_TOKEN": "operator"}),
        ("openai/gpt-5.5", {"token_provider": lambda: "operator"}, {}),
        ("azure/gpt-5.5", HERE, {"AZURE_OPENAI_AD_TOKEN": "operator"}),
        ("bedrock/anthropic.claude-sonnet-5", {}, AWS),
    ],
)
async def test_a_tenant_with_keys_never_gets_in_as_the_operator(
    spec, fields, environment, monkeypatch
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    vendor, tape = spec.partition("/")[0], Tape(Canned(b"{}", 400))

    async def sent_by(view):
        tape.requests.clear()
        with pytest.raises(ww.ProviderError):
            await view.provider(spec).execute(ASK)
        return " ".join(text for request in tape.requests for text in request.headers.values())

    async with ww.connect(ww.Settings(vendors={vendor: fields}), transport=tape) as client:
        assert "operator" in await sent_by(client)
        assert "operator" in await sent_by(client.for_tenant("guest"))
        own = await sent_by(client.for_tenant("acme", keys={vendor: "acme-key"}))
        assert "acme-key" in own and "operator" not in own
        for keys in ({}, {vendor: " "}, {"mistral": "acme-key"}):
            tape.requests.clear()
            with pytest.raises(ww.AuthError, match=f"tenant 'acme' has no key for {vendor}"):
                await client.for_tenant("acme", keys=keys).provider(spec).execute(ASK)
            assert not tape.requests
        assert "acme-key" not in await sent_by(client)


@pytest.mark.parametrize(
    "name",
    [
        *("Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Gate"),
        *("key", "api_key", "apiKey", "OpenAI-Organization", "OpenAI-Project"),
    ],
)
@pytest.mark.parametrize("place", ["headers", "base_url"])
async def test_a_key_or_account_in_a_vendors_record_is_left_out_for_a_tenant(name, place):
    given = {
        "headers": {name: "operator", "x-team": "a"},
        "base_url": f"http://127.0.0.1/v1?a=1&{name}=operator==&b=why?&c=3",
    }
    settings = ww.Settings(vendors={"openai": HERE | {"key_header": "X-Gate", place: given[place]}})
    tape = Tape(Canned(stream_of("openai", "Hello")))
    async with testing.connect(settings, transport=tape) as client:
        for view in (client.for_tenant("acme", keys={"openai": "own"}), client):
            await view.provider("openai/gpt-5.5").stream(ASK).collect()
    tenants, operators = tape.requests
    assert tenants.headers["x-gate"] == "own"
    assert "operator" not in f"{tenants.url} {dict(tenants.headers)}"
    if place == "headers":
        assert tenants.url == operators.url == "http://127.0.0.1/v1/responses"
        assert tenants.headers["x-team"] == "a"
    else:
        assert tenants.url == "http://127.0.0.1/v1/responses?a=1&b=why?&c=3"
        assert f"{name}=operator" in operators.url


async def test_a_provider_that_a_tenant_registers_is_its_own():
    async with testing.connect() as client:
        owner, earlier = client.for_tenant("a"), client.for_tenant("b")
        owner.registry.register(testing.FakeProvider(["Mine"], id="private"))
        assert "private" in owner.registry.ids()
        assert (await owner.provider("private").execute(ASK)).text == "Mine"
        for other in (client, earlier, client.for_tenant("c")):
            assert "private" not in other.registry.ids()
            with pytest.raises(ww.ConfigError, match="unknown vendor 'private'"):
                other.provider("private")


async def test_a_tenant_sees_the_operators_providers_and_replaces_them_only_for_itself():
    async with testing.connect() as client:
        views = [client.for_tenant("a"), client.for_tenant("b"), client]

        async def answers():
            return [(await view.provider("shared").execute(ASK)).text for view in views]

        client.registry.register(testing.FakeProvider(["Operator's"] * 5, id="shared"))
        assert await answers() == ["Operator's"] * 3
        views[0].registry.register(testing.FakeProvider(["Mine"], id="shared"))
        assert await answers() == ["Mine", "Operator's", "Operator's"]


async def test_a_call_inside_a_registered_provider_keeps_a_tenant_of_its_own():
    vendor = testing.SimulatedVendor()
    async with testing.connect(transport=vendor) as client:
        wrapper = testing.FakeProvider(id="wrapper")
        client.registry.register(wrapper)
        for inner in (client, client.for_tenant("b", keys={"anthropic": "b-key"})):
            wrapper.execute = inner.provider("anthropic/claude-sonnet-5").execute
            outer = client.for_tenant("a", keys={"anthropic": "a-key"})
            await outer.provider("wrapper").execute(ASK)
    assert [request.headers["x-api-key"] for request in vendor.requests] == ["a-key", "b-key"]


async def test_no_session_id_reaches_another_owners_session():
    async with testing.connect() as client:
        await client.for_tenant("a").provider("openai").execute(ww.Request("Hi", session_id="s"))
        assert (await client.for_tenant("a").sessions.summary("s")).calls == 1
        for lookalike in ("s", "a/s", '["a", "s"]', '\0["a", "s"]'):
            assert (await client.sessions.summary(lookalike)).calls == 0


@pytest.mark.parametrize(
    ("name", "keys", "error", "complaint"),
    [
        ("", None, ValueError, "name must be a string that is not empty"),
        (7, None, ValueError, "name must be a string"),
        ("a", "sk-key", TypeError, "a mapping of vendor to key, or a KeyStore"),
        ("a", {"openai": b"sk-key"}, TypeError, "key for openai must be a string, not bytes"),
    ],
)
async def test_a_bad_name_or_bad_keys_are_refused(name, keys, error, complaint):
    async with testing.connect() as client:
        with pytest.raises(error, match=complaint):
            client.for_tenant(name, keys=keys)


async def test_a_tenant_cannot_become_another():
    async with testing.connect() as client:
        with pytest.raises(ValueError, match="already a tenant's view"):
            client.for_tenant("a", keys={}).for_tenant("b")


@pytest.mark.parametrize(
    ("tenant", "session_id", "key"),
    [(None, "s", "s"), ("a", "s", '\0["a", "s"]'), (None, "\0s", '\0[null, "\\u0000s"]')],
)
def test_a_session_keeps_the_name_that_it_was_stored_under(tenant, session_id, key):
    assert CacheTracker(None, tenant).key_of(session_id) == key
