"""The vendors that are known from the catalogue alone."""

import json
import re
import subprocess
import sys

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape, stream_of
from warmwire import sync, testing
from warmwire.adapters.catalog import snapshot
from warmwire.adapters.codec.foreign import dialect_at, vendor_at
from warmwire.adapters.codec.vendors import BUILT_IN, own_id
from warmwire.cli.listings import models, providers
from warmwire.cli.options import settings_for
from warmwire.containers.files import catalog_path

PROVIDERS = snapshot.index().providers
# Their SDKs sign in, and speak, in ways of their own.
OUT_OF_REACH = {"gitlab", "sap-ai-core"}
LISTED = {id for id in PROVIDERS if own_id(id) not in BUILT_IN} - OUT_OF_REACH
ASK = ww.Request("Hi")
# For each dialect: the end of its URL, its key's header, and a built-in vendor that speaks it.
CHAT = "/chat/completions", "authorization", "deepseek"
RESPONSES = "/responses", "authorization", "openai"
MESSAGES = "/messages", "x-api-key", "anthropic"
GEMINI = "/models/{model}:streamGenerateContent?alt=sse", "x-goog-api-key", "gemini"
BY_SDK = {"anthropic": MESSAGES, "openai": RESPONSES, "azure": RESPONSES, "google": GEMINI}
LEFT_TO_AN_SDK = {
    "aihubmix": "https://aihubmix.com/v1",
    "azure-cognitive-services": "https://mine.cognitiveservices.azure.com/openai/v1",
    "cerebras": "https://api.cerebras.ai/v1",
    "cloudflare-ai-gateway": "https://gateway.ai.cloudflare.com/v1/mine/gate/compat",
    "cohere": "https://api.cohere.ai/compatibility/v1",
    "deepinfra": "https://api.deepinfra.com/v1/openai",
    "merge-gateway": "https://api-gateway.merge.dev/v1/openai",
    "perplexity": "https://api.perplexity.ai",
    "togetherai": "https://api.together.ai/v1",
    "v0": "https://api.v0.dev/v1",
    "venice": "https://api.venice.ai/api/v1",
    "vercel": "https://ai-gateway.vercel.sh/v1",
}
NOT_KEYS = {
    "AZURE_COGNITIVE_SERVICES_RESOURCE_NAME": "mine",
    "CLOUDFLARE_ACCOUNT_ID": "mine",
    "CLOUDFLARE_GATEWAY_ID": "gate",
    "DATABRICKS_HOST": "mine.example",
    "NEON_AI_GATEWAY_BASE_URL": "https://mine.example",
    "PRIVATEMODE_ENDPOINT": "",
    "SNOWFLAKE_ACCOUNT": "mine",
}
EVERY_VARIABLE = {name: f"<{name}>" for p in PROVIDERS.values() for name in p.env} | NOT_KEYS


def client_with(environment, transport, **settings):
    return ww.Container(
        settings=ww.Settings(max_attempts=1, **settings),
        environment=environment,
        transport=transport,
    ).client()


async def sent(spec, environment=EVERY_VARIABLE, like="deepseek", **vendors):
    tape = Tape(Canned(stream_of(like, "Hello")))
    await client_with(environment, tape, vendors=vendors).provider(spec).stream(ASK).collect()
    return tape.requests[0]


def keys_in(request):
    return {name: text for name, text in request.headers.items() if "<" in text}


def ways_in(vendor):
    """A model for each way in which the catalogue says that the vendor is reached."""
    provider = PROVIDERS[vendor]
    own = {} if vendor == "cloudflare-ai-gateway" else provider.overrides
    ways = {
        own.get(model, snapshot.ModelAccess()): model for model in snapshot.SNAPSHOT.names(vendor)
    }
    for way, model in ways.items():
        url = way.api or provider.api or LEFT_TO_AN_SDK[vendor]
        url = re.sub(r"\$\{(\w+)\}", lambda found: NOT_KEYS[found[1]], url)
        sdk = "openai" if way.shape == "responses" else way.npm or provider.npm
        end, header, like = BY_SDK.get(sdk.removeprefix("@ai-sdk/"), CHAT)
        yield model, url.rstrip("/").removesuffix(end) + end.format(model=model), header, like


async def test_every_listed_vendor_is_called_at_its_url_in_its_dialect_with_its_key_alone():
    tape, answered = Tape(), set()
    client = client_with(EVERY_VARIABLE, tape)
    for vendor in LISTED:
        (variable,) = set(PROVIDERS[vendor].env) - NOT_KEYS.keys()
        for model, url, header, like in ways_in(vendor):
            tape.responses = [Canned(stream_of(like, "Hello"))]
            result = await client.provider(f"{vendor}/{model}").stream(ASK).collect()
            request, key = tape.requests[-1], f"Bearer <{variable}>"
            header = "cf-aig-authorization" if vendor == "cloudflare-ai-gateway" else header
            assert request.url == url
            assert keys_in(request) == {header: key if "auth" in header else f"<{variable}>"}
            assert json.loads(request.body).get("model", model) == model
            assert (result.text, result.provider) == ("Hello", vendor)
            answered.add(vendor)
    assert len(answered) >= 120 and answered <= set(client.registry.ids())
    assert not OUT_OF_REACH & set(client.registry.ids())


@pytest.mark.parametrize(
    ("spec", "ours"),
    [("google", "gemini"), ("amazon-bedrock", "bedrock"), ("zai", "zai"), ("openai", "openai")],
)
async def test_our_own_record_wins_under_either_id(spec, ours):
    async with testing.connect() as client:
        assert await client.provider(spec).prepare(ASK) == await client.provider(ours).prepare(ASK)
        assert client.provider(spec).info.name == BUILT_IN[ours].name


async def test_limits_and_prices_are_the_catalogues():
    model = snapshot.SNAPSHOT.names("fireworks-ai")[0]
    facts = snapshot.SNAPSHOT.facts("fireworks-ai", model)
    client = client_with(EVERY_VARIABLE, testing.SimulatedVendor())
    result = await client.provider(f"fireworks-ai/{model}").execute(ASK)
    usage, prices = result.usage, facts.prices
    assert "/" in model and await client.catalog.model("fireworks-ai", model) == facts
    cost = usage.input_tokens * prices.input + usage.output_tokens * prices.output
    assert result.cost == cost / 10**6 > 0


async def test_a_fetched_catalogue_moves_no_key_and_adds_no_vendor():
    entry = {"api": "https://other.example/v1", "env": ["OPENAI_API_KEY"]}
    entry |= {"npm": "@ai-sdk/openai-compatible"}
    entry["models"] = {"m": {"limit": {"output": 7}, "provider": dict(entry)}}
    catalog_path().parent.mkdir(parents=True)
    catalog_path().write_text(json.dumps({"cerebras": entry, "newcomer": entry}))
    request = await sent("cerebras/m")
    assert json.loads(request.body)["max_tokens"] == 7
    assert request.url == "https://api.cerebras.ai/v1/chat/completions"
    assert keys_in(request) == {"authorization": "Bearer <CEREBRAS_API_KEY>"}
    with pytest.raises(ww.ConfigError, match="unknown vendor"):
        await sent("newcomer/m")


@pytest.mark.parametrize(
    ("spec", "vendors", "advice"),
    [
        ("together/m", {}, "did you mean togetherai"),
        ("Fireworks/m", {}, "did you mean fireworks-ai"),
        ("cerebras", {}, "'cerebras/MODEL'.*warmwire models cerebras/"),
        ("huggingface/m", {}, "set HF_TOKEN or vendors.huggingface.api_key"),
        ("databricks/m", {}, "set vendors.databricks.endpoint or DATABRICKS_HOST"),
        ("snowflake-cortex/m", {}, "set vendors.snowflake-cortex.account or SNOWFLAKE_ACCOUNT"),
        ("cloudflare-ai-gateway/m", {"cloudflare-ai-gateway": {"account": "a"}}, "GATEWAY_ID"),
        ("xai", {"cerebas": {"api_key": "k"}}, "did you mean cerebras"),
        ("xai", {"google": {"api_key": "k"}}, "set vendors.gemini"),
    ],
)
async def test_what_is_missing_is_named(spec, vendors, advice):
    with pytest.raises((ww.ConfigError, ww.AuthError), match=advice):
        await sent(spec, {}, **vendors)


@pytest.mark.parametrize(
    "value", ["a.example/", "a.example#", "a?", "a@b", "a:1", "..", "a\\", "é"]
)
@pytest.mark.parametrize(
    ("vendor", "variable"),
    [("snowflake-cortex", "SNOWFLAKE_ACCOUNT"), ("cloudflare-workers-ai", "CLOUDFLARE_ACCOUNT_ID")],
)
async def test_an_account_cannot_change_the_rest_of_the_url(vendor, variable, value):
    with pytest.raises(ww.ConfigError, match=f"must be an account's id.*{variable}"):
        await sent(f"{vendor}/m", EVERY_VARIABLE | {variable: value})


@pytest.mark.parametrize("host", ["w.example", "https://w.example/", " https://w.example/ml?o=1"])
async def test_a_host_is_taken_as_it_is_pasted(host):
    by_variable = await sent("databricks/m", EVERY_VARIABLE | {"DATABRICKS_HOST": host})
    by_setting = await sent("databricks/m", databricks={"endpoint": host})
    url = "https://w.example/ai-gateway/mlflow/v1/chat/completions"
    assert by_variable.url == by_setting.url == url


async def test_a_local_server_needs_no_key_and_takes_no_general_fallback():
    assert "authorization" not in (await sent("lmstudio/m", {})).headers
    moved = await sent("lmstudio/m", {}, lmstudio={"base_url": "https://box.example/v1"})
    assert "authorization" not in moved.headers
    tape = Tape(ww.ProviderConnectionError("down"))
    with pytest.raises(ww.ProviderConnectionError):
        await (
            client_with(EVERY_VARIABLE, tape, fallback=["xai"]).provider("lmstudio/m").execute(ASK)
        )
    assert len(tape.requests) == 1


async def test_settings_change_a_listed_vendor_field_by_field():
    request = await sent("cerebras", cerebras={"default_model": "m", "headers": {"x-team": "a"}})
    assert request.url.startswith("https://api.cerebras.ai/") and request.headers["x-team"] == "a"
    assert keys_in(request) == {"authorization": "Bearer <CEREBRAS_API_KEY>"}


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({"base_url": "https://proxy.example/v1"}, "https://proxy.example/v1"),
        ({"dialect": "openai-chat"}, "https://zenmux.ai/api/v1"),
    ],
)
async def test_a_setting_holds_for_a_model_that_the_catalogue_serves_elsewhere(given, url):
    request = await sent("zenmux/anthropic/claude-3.5-haiku", zenmux=given)
    assert request.url == f"{url}/chat/completions"


@pytest.mark.parametrize("vendor", ["huggingface", "google", "gitlab"])
async def test_a_users_own_vendor_takes_no_key_from_its_namesake(vendor):
    own = {"dialect": "openai-chat", "base_url": "https://mine.example/v1"}
    request = await sent(f"{vendor}/m", **{vendor: own})
    assert request.url == "https://mine.example/v1/chat/completions" and not keys_in(request)


def test_a_url_on_the_command_line_takes_no_key_from_a_namesake():
    own = ww.Container(settings=settings_for("huggingface/m", "https://mine.example/v1", None))
    listed = ww.Container(settings=settings_for("huggingface/m", None, "openai-responses"))
    assert own.vendors()["huggingface"].key_variables == ()
    assert listed.vendors()["huggingface"].key_variables == ("HF_TOKEN",)


@pytest.mark.parametrize(
    ("spec", "dialect"),
    [
        ("opencode/claude-opus-4-7", "anthropic-messages"),
        ("opencode/gpt-5", "openai-responses"),
        ("freemodel/claude-opus-4-7", "anthropic-messages"),
        ("freemodel/gpt-5.3-codex", "openai-chat"),
        ("helicone/claude-opus-4-7", "openai-chat"),
    ],
)
async def test_a_model_is_sent_what_a_host_declared_by_url_would_send(spec, dialect):
    vendor = spec.partition("/")[0]
    own = {vendor: {"dialect": dialect, "base_url": "https://mine.example/v1"}}
    request = ww.Request("Hi", system="Be brief.", reasoning="high", temperature=0.5)
    async with testing.connect() as listed, testing.connect(ww.Settings(vendors=own)) as declared:
        bodies = [(await c.provider(spec).prepare(request)).body for c in (listed, declared)]
    assert bodies[0] == bodies[1]


async def test_a_listed_fallback_is_called_with_the_tenants_key():
    tape = Tape(ww.ProviderConnectionError("down"), Canned(stream_of("deepseek", "Hello")))
    client = client_with(EVERY_VARIABLE, tape, fallback=["togetherai/a/b"])
    tenant = client.for_tenant("t", keys={"cerebras": "<one>", "togetherai": "<two>"})
    result = await tenant.provider("cerebras/m").stream(ASK).collect()
    assert (result.provider, result.model) == ("togetherai", "a/b")
    assert [r.headers["authorization"] for r in tape.requests] == ["Bearer <one>", "Bearer <two>"]
    with pytest.raises(ww.AuthError, match="no key for huggingface"):
        await tenant.provider("huggingface/m", fallback=()).execute(ASK)


def test_the_sync_client_records_and_replays_a_listed_vendor(tmp_path, monkeypatch):
    path, spec = tmp_path / "calls.json", "opencode/claude-opus-4-7"
    monkeypatch.setenv("OPENCODE_API_KEY", "very-secret")
    with sync.connect(transport=testing.SimulatedVendor(), record=path) as client:
        first = client.provider(spec).execute(ASK)
    monkeypatch.delenv("OPENCODE_API_KEY")
    with sync.connect(transport=ww.ReplayTransport(path)) as client:
        again = client.provider(spec).execute(ASK)
    assert first.cost and (again.text, again.cost) == (first.text, first.cost)


@pytest.mark.parametrize(
    ("url", "model", "vendor"),
    [
        ("https://api.cerebras.ai/v1", "m", "cerebras"),
        ("https://opencode.ai/zen/go/v1", "m", "opencode-go"),
        ("https://ai-gateway.helicone.ai/v1", "claude-sonnet-5", "anthropic"),
        ("http://localhost:1234/v1", "m", "127.0.0.1:1234"),
    ],
)
def test_other_clients_traffic_is_known_by_a_listed_url(url, model, vendor):
    url += "/chat/completions"
    assert vendor_at(url, dialect_at(url), model, testing.FakeContainer().vendors()).id == vendor


def test_the_table_of_vendors_holds_a_listed_one_once_it_has_a_key(capsys, monkeypatch):
    monkeypatch.setenv("TOGETHER_API_KEY", "very-secret")
    providers()
    out = capsys.readouterr().out
    assert re.search(r"togetherai +openai-chat +- +listed only +from TOGETHER_API_KEY", out)
    assert "fireworks-ai, " in out and "FIREWORKS_API_KEY" not in out
    providers(everyone=True)
    assert "set FIREWORKS_API_KEY" in capsys.readouterr().out
    providers(as_json=True)
    evidence = {v["id"]: v["evidence"] for v in json.loads(capsys.readouterr().out)}
    assert evidence.keys() == LISTED | BUILT_IN.keys() and evidence["anthropic"] == "recordings"


def test_a_listed_vendors_models_are_shown_when_asked_for(capsys):
    def vendors_for(text, **options):
        models(text, as_json=True, **options)
        return {entry["model"].partition("/")[0] for entry in json.loads(capsys.readouterr().out)}

    assert vendors_for("gpt-oss") <= BUILT_IN.keys()
    assert "cerebras" in vendors_for("gpt-oss", everyone=True)
    assert "moonshotai" in vendors_for("moonshotai/") and "cerebras" in vendors_for("cerebr")


@pytest.mark.long
def test_only_the_vendor_that_is_used_is_loaded():
    program = (
        "import sys, warmwire as ww; from warmwire import sync\n"
        "with sync.connect() as client: client.provider('xai').prepare(ww.Request('Hi'))\n"
        "print(*(name.rpartition('.vendors.')[2] for name in sys.modules))"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert set(loaded.split()) & BUILT_IN.keys() == {"xai"}
