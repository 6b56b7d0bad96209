import json

import pytest

import warmwire as ww
from tests.traffic import Canned, Tape, prepared

LOCAL = {"dialect": "openai-chat", "base_url": "http://127.0.0.1:1/v1"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.fixture
def config(home):
    return home / ".config/warmwire/config.toml"


async def sent(spec="anthropic/m", **settings):
    tape = Tape(Canned(b"", 400))
    async with ww.connect(ww.Settings(**settings), transport=tape) as client:
        with pytest.raises(ww.ProviderError) as caught:
            await client.provider(spec).execute(ww.Request("Hi"))
    return tape.requests[0] if tape.requests else caught.value


async def test_keys_come_from_arguments_then_the_environment_then_the_files(
    home, config, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / ".env", "ANTHROPIC_API_KEY=untrusted\nWARMWIRE_MODEL=untrusted")
    missing = await sent()
    assert missing.kind == "auth" and "ANTHROPIC_API_KEY" in str(missing)
    assert ww.Settings().model == "anthropic"

    write(
        home / ".freecode/config.json",
        json.dumps({"providers": {"anthropic": {"apiKey": "freecode"}}}),
    )
    assert (await sent()).headers["x-api-key"] == "freecode"
    write(config, '\ufeff[vendors.anthropic]\r\napi_key = "file"\r\n')
    assert (await sent()).headers["x-api-key"] == "file"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "variable")
    assert (await sent()).headers["x-api-key"] == "variable"
    assert (await sent(vendors={"anthropic": {"api_key": "given"}})).headers["x-api-key"] == "given"


def test_settings_come_in_the_same_order_with_freecodes_last(config, monkeypatch):
    monkeypatch.setenv("FREECODE_CACHE_TTL", "1h")
    monkeypatch.setenv("FREECODE_DEBUG_CACHE", "1")
    monkeypatch.setenv("FREECODE_HEADER_TIMEOUT_MS", "1500")
    monkeypatch.setenv("FREECODE_SSE_STALL_TIMEOUT_MS", "0")
    s = ww.Settings()
    assert (s.cache_ttl, s.debug_cache, s.header_timeout, s.stall_timeout) == ("1h", True, 1.5, 0)
    write(config, "header_timeout = 2")
    assert ww.Settings().header_timeout == 2
    monkeypatch.setenv("WARMWIRE_HEADER_TIMEOUT", "3")
    assert (ww.Settings().header_timeout, ww.Settings(header_timeout=4).header_timeout) == (3, 4)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("stal_timeout = 1", r"stal_timeout \(in .*config.toml\).*did you mean stall_timeout"),
        ('[vendors.openai]\napikey = "sk-secret"', r"vendors.openai.apikey.*did you mean api_key"),
        ("api_key = sk-secret", r"config.toml is not valid TOML.*line 1"),
        ("stall_timeout = true", "stall_timeout.*a number, not true"),
        ("max_attempts = true", "max_attempts.*a number, not true"),
        ('cache_ttl = "2h"', "cache_ttl.*'5m' or '1h'"),
    ],
)
def test_a_broken_file_gives_one_line_that_names_it_and_shows_no_key(config, text, named):
    write(config, text)
    with pytest.raises(ww.ConfigError, match=named) as caught:
        ww.Settings()
    assert "\n" not in str(caught.value) and "sk-secret" not in str(caught.value)
    assert caught.value.__context__ is None


@pytest.mark.parametrize("name", ["WARMWIRE_STALL_TIMEOUT", "WARMWIRE_VENDORS"])
def test_a_bad_variable_is_named(monkeypatch, name):
    monkeypatch.setenv(name, "soon")
    with pytest.raises(ww.ConfigError, match=name):
        ww.Settings()


def test_a_misspelt_variable_is_named_in_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("WARMWIRE_CACHE_TLL", "1h")
    assert ww.Settings().cache_ttl == "5m"
    assert "did you mean WARMWIRE_CACHE_TTL" in caplog.text


async def test_a_broken_freecode_file_is_named_when_a_key_is_sought_there(home):
    write(home / ".freecode/config.json", "{")
    assert "config.json is not valid JSON" in str(await sent())


async def test_a_key_that_cannot_be_a_header_is_refused_unseen():
    error = await sent(vendors={"anthropic": {"api_key": "sk-a\nb"}})
    assert error.kind == "auth" and "sk-a" not in str(error)


async def test_a_host_added_in_settings_needs_no_key(monkeypatch):
    monkeypatch.setenv("WARMWIRE_VENDORS__BOX__DIALECT", "openai-chat")
    request = await sent(
        "box/a/b", vendors={"box": {"base_url": "http://127.0.0.1:1/v1/?api-version=2"}}
    )
    assert request.url == "http://127.0.0.1:1/v1/chat/completions?api-version=2"
    assert "authorization" not in request.headers and json.loads(request.body)["model"] == "a/b"


@pytest.mark.parametrize(
    ("spec", "vendors", "named"),
    [
        ("antropic", {}, "did you mean anthropic"),
        ("box", {"box": LOCAL}, "no default model"),
        ("box", {"box": {"api_key": "k"}}, "needs both dialect and base_url"),
        ("box", {"box": LOCAL | {"dialect": "openai_chat"}}, "did you mean openai-chat"),
        ("box", {"box": LOCAL | {"base_url": "localhost:8080"}}, "must be a URL"),
        ("box", {"box": LOCAL | {"base_url": "http://u:p@127.0.0.1/v1"}}, "holds credentials"),
        ("box", {"box": LOCAL | {"cache": {"lifetme": 5}}}, "lifetme"),
        ("box", {"box": LOCAL | {"cache": {"markers": "cache_point"}}}, "cannot carry"),
        ("box", {"box": LOCAL | {"quirks": {"call_id": "("}}}, "no regular expression"),
        ("box", {"box": LOCAL | {"quirks": {"error_codes": {"1": "qouta"}}}}, "no error kind"),
        ("azure/d", {}, "AZURE_OPENAI_ENDPOINT"),
    ],
)
async def test_a_wrong_vendor_is_explained(spec, vendors, named):
    with pytest.raises(ww.ConfigError, match=named):
        await prepared(spec, settings=ww.Settings(vendors=vendors))


@pytest.mark.parametrize(
    "url",
    [
        "postgres://:secret@127.0.0.1/0",
        "sqlite:///",
        "redis://:secret@127.0.0.1:port",
        "redis://:secret@127.0.0.1:1/cache",
    ],
)
async def test_a_wrong_session_store_is_refused_and_shows_no_password(url):
    with pytest.raises(ww.ConfigError, match="session_store must be") as caught:
        async with ww.connect(settings=ww.Settings(session_store=url)) as client:
            await client.sessions.summary("s")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "endpoint",
    ["https://example.test/", "example.test/openai", "https://example.test/openai/v1/x?a=1"],
)
async def test_azure_is_reached_at_its_endpoint(monkeypatch, endpoint):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", endpoint)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    request = await sent("azure/deployment")
    assert (request.url, request.headers["api-key"]) == (
        "https://example.test/openai/v1/responses",
        "k",
    )


async def test_bedrock_signs_with_the_aws_chain_unless_it_has_a_bearer_key(monkeypatch):
    assert "AWS_BEARER_TOKEN_BEDROCK" in str(await sent("bedrock"))
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret-example")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "token-example")
    request = await sent("bedrock/model-v1:0")
    assert (
        request.url == "https://bedrock-runtime.eu-west-1.amazonaws.com/model/model-v1%3A0/converse"
    )
    assert request.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/")
    assert "/eu-west-1/bedrock/aws4_request" in request.headers["authorization"]
    assert request.headers["x-amz-security-token"] == "token-example"
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bearer")
    assert (await sent("bedrock")).headers["authorization"] == "Bearer bearer"


@pytest.mark.parametrize(
    ("table", "misspelt", "meant"),
    [("quirks", "prefil", "prefill"), ("cache", "minimum_token", "minimum_tokens")],
)
async def test_a_misspelt_quirk_or_cache_rule_gets_a_suggestion(table, misspelt, meant):
    settings = ww.Settings(vendors={"openai": {table: {misspelt: 1}}})
    with pytest.raises(ww.ConfigError, match=rf"openai\.{table}\.{misspelt} .*mean {meant}\?"):
        async with ww.connect(settings):
            pass
