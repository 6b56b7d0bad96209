"""A prompt and its key go where the user sent them, and nowhere else."""

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape
from warmwire import testing
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.foreign.requests import vendor_at

GATE = "https://gate.example/x"
CONVERSE = "/model/claude/converse"
PUBLISHERS = "projects/p/locations/global/publishers"


async def url_of(spec, **settings):
    async with ww.connect(ww.Settings(**settings)) as client:
        return (await client.provider(spec).prepare(ww.Request("Hi"))).url


@pytest.mark.parametrize(
    ("variable", "value", "spec", "url"),
    [
        ("ANTHROPIC_BASE_URL", GATE, "anthropic", f"{GATE}/v1/messages"),
        ("ANTHROPIC_BASE_URL", f" {GATE}/v1/ ", "anthropic", f"{GATE}/v1/messages"),
        ("ANTHROPIC_BASE_URL", f"{GATE}?a=1", "anthropic", f"{GATE}/v1/messages?a=1"),
        ("ANTHROPIC_BASE_URL", " ", "anthropic", "https://api.anthropic.com/v1/messages"),
        ("ANTHROPIC_BASE_URL", GATE, "minimax", "https://api.minimax.io/anthropic/v1/messages"),
        ("OPENAI_BASE_URL", GATE, "openai", f"{GATE}/responses"),
        ("OPENAI_API_BASE", GATE, "openai", f"{GATE}/responses"),
        ("GOOGLE_GEMINI_BASE_URL", GATE, "gemini/m", f"{GATE}/v1beta/models/m:generateContent"),
        ("GROQ_BASE_URL", GATE, "groq", f"{GATE}/openai/v1/chat/completions"),
        ("ZAI_BASE_URL", GATE, "zai", f"{GATE}/chat/completions"),
        ("DASHSCOPE_COMPATIBLE_BASE_URL", GATE, "alibaba", f"{GATE}/chat/completions"),
        (
            "DASHSCOPE_HTTP_BASE_URL",
            f"{GATE}/api/v1",
            "alibaba",
            f"{GATE}/compatible-mode/v1/chat/completions",
        ),
        ("AWS_ENDPOINT_URL", GATE, "bedrock/claude", GATE + CONVERSE),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", GATE, "bedrock/claude", GATE + CONVERSE),
        ("ANTHROPIC_BEDROCK_BASE_URL", GATE, "bedrock/claude", GATE + CONVERSE),
        ("OLLAMA_HOST", "box", "ollama/m", "http://box:11434/v1/chat/completions"),
        ("OLLAMA_HOST", ":99", "ollama/m", "http://127.0.0.1:99/v1/chat/completions"),
        ("OLLAMA_HOST", "[::1]/a", "ollama/m", "http://[::1]:11434/a/v1/chat/completions"),
        ("OLLAMA_HOST", GATE, "ollama/m", f"{GATE}/v1/chat/completions"),
        (
            "ANTHROPIC_VERTEX_BASE_URL",
            f"{GATE}/v1",
            "vertex/claude",
            f"{GATE}/v1/{PUBLISHERS}/anthropic/models/claude:rawPredict",
        ),
        (
            "GOOGLE_VERTEX_BASE_URL",
            GATE,
            "vertex/gemini",
            f"{GATE}/v1beta1/{PUBLISHERS}/google/models/gemini:generateContent",
        ),
    ],
)
async def test_an_sdks_variable_moves_its_vendor_unless_the_settings_do(
    monkeypatch, variable, value, spec, url
):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    monkeypatch.setenv(variable, value)
    assert await url_of(spec) == url
    ours = {spec.partition("/")[0]: {"base_url": "https://ours.example"}}
    assert (await url_of(spec, vendors=ours)).startswith("https://ours.example/")


async def test_the_narrower_variable_wins_and_aws_can_opt_out(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "https://all.example")
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", GATE)
    monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", "https://claude.example")
    assert (await url_of("bedrock/claude")).startswith("https://claude.example")
    assert (await url_of("bedrock/nova")).startswith(GATE)
    monkeypatch.setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "True")
    assert ".amazonaws.com/" in await url_of("bedrock/nova")


@pytest.mark.parametrize(
    ("variable", "spec"),
    [("OPENAI_BASE_URL", "openai"), ("ANTHROPIC_BEDROCK_BASE_URL", "bedrock")],
)
async def test_a_variable_that_is_no_url_is_named_and_stops_only_its_vendor(
    monkeypatch, variable, spec
):
    monkeypatch.setenv(variable, "gate.example")
    with pytest.raises(ww.ConfigError, match=f"{variable}.* must be a URL"):
        await url_of(spec)
    assert await url_of("anthropic")


async def test_a_gateways_token_is_sent_in_place_of_anthropics_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", GATE)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gate-token")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "vendor-key")
    async with ww.connect(transport=(tape := Tape(Canned(b"", 400)))) as client:
        with pytest.raises(ww.InvalidRequestError):
            await client.provider().execute(ww.Request("Hi"))
    headers = tape.requests[0].headers
    assert headers["authorization"] == "Bearer gate-token" and "x-api-key" not in headers


@pytest.mark.parametrize(
    ("url", "vendor"),
    [("https://openrouter.ai/api/v1", "openrouter"), ("https://gate.example/v1", "gate.example")],
)
def test_a_variable_does_not_make_another_hosts_traffic_look_like_the_vendors(url, vendor):
    vendors = testing.FakeContainer(environment={"OPENAI_BASE_URL": url}).vendors()
    assert vendor_at(f"{url}/chat/completions", DIALECTS["openai-chat"], "m", vendors).id == vendor


async def falls_back(spec, vendors=None, environment=None, **named):
    container = testing.FakeContainer(
        settings=ww.Settings(vendors=vendors or {}, fallback=["cloud"]),
        transport=testing.SimulatedVendor([testing.Fault("quota")]),
        environment=environment or {},
    )
    container.registry().register(cloud := testing.FakeProvider("Hello", id="cloud"))
    try:
        await container.client().provider(spec, **named).execute(ww.Request("Hi"))
    except ww.QuotaError:
        assert not cloud.requests
    await container.aclose()
    return bool(cloud.requests)


PRIVATE = """
localhost LocalHost. app.localhost 127.0.0.1 127.8.9.1 127.1 2130706433 0x7f.0.0.1 0.0.0.0 [::1]
[::] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] 10.1.2.3 172.31.0.1 192.168.1.9 100.100.1.1 [fd00::1]
vllm host.docker.internal studio.local
""".split()  # noqa: SIM905
PUBLIC = ["gate.example", "localhost.example", "127.0.0.1.example", "203.0.113.7", "[2001:db8::1]"]


@pytest.mark.parametrize("host", PRIVATE + PUBLIC)
async def test_only_a_public_host_takes_the_general_fallback(host):
    box = {"dialect": "openai-chat", "base_url": f"http://{host}:8000/v1"}
    assert await falls_back("box/m", {"box": box}) == (host in PUBLIC)


async def test_a_built_in_vendor_on_this_machine_takes_only_a_fallback_named_for_it():
    here = "http://localhost:8000/v1"
    assert await falls_back("openai")
    assert not await falls_back("openai", {"openai": {"base_url": here}})
    assert not await falls_back("openai", environment={"OPENAI_BASE_URL": here})
    assert not await falls_back("azure/m", {"azure": {"endpoint": "localhost:8000"}})
    assert await falls_back("openai", {"openai": {"base_url": here, "fallback": ["cloud"]}})
    assert await falls_back("openai", {"openai": {"base_url": here}}, fallback=["cloud"])
