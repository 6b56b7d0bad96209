import json
from urllib.parse import urlsplit

import pytest

import warmwire as ww
from tests.traffic import LONG, READ, Canned, Tape, body_of, find, outcome, prepared, stream_of
from warmwire import testing

CLAUDE, GEMINI = "vertex/claude-sonnet-5", "vertex/gemini-3.5-flash"


def settings(**fields):
    return ww.Settings(vendors={"vertex": {"project": "acme", **fields}})


@pytest.mark.parametrize(
    ("region", "host"),
    [
        ("global", "aiplatform.googleapis.com"),
        ("us", "aiplatform.us.rep.googleapis.com"),
        ("eu", "aiplatform.eu.rep.googleapis.com"),
        ("europe-west4", "europe-west4-aiplatform.googleapis.com"),
    ],
)
async def test_the_region_picks_the_host(region, host):
    url = urlsplit((await prepared(GEMINI, settings=settings(region=region))).url)
    assert url.netloc == host and f"/locations/{region}/" in url.path


@pytest.mark.parametrize(
    ("model", "stream", "version", "end"),
    [
        ("gemini-3.5-flash", False, "v1beta1", "google/models/{}:generateContent"),
        ("gemini-3.5-flash", True, "v1beta1", "google/models/{}:streamGenerateContent?alt=sse"),
        ("claude-sonnet-5", False, "v1", "anthropic/models/{}:rawPredict"),
        ("claude-haiku-4-5@20251001", True, "v1", "anthropic/models/{}:streamRawPredict"),
    ],
)
async def test_the_models_name_picks_the_route(model, stream, version, end):
    async with testing.connect(settings()) as client:
        sent = await client.provider("vertex").prepare(ww.Request("Hi", model=model), stream=stream)
    place = f"https://aiplatform.googleapis.com/{version}/projects/acme/locations/global"
    assert sent.url == f"{place}/publishers/{end.format(model)}"


async def test_project_and_region_come_from_googles_variables(monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "example.com:acme")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "us-east5")
    async with ww.connect() as client:
        sent = await client.provider(CLAUDE).prepare(ww.Request("Hi"))
    assert "/projects/example.com%3Aacme/locations/us-east5/" in sent.url


@pytest.mark.parametrize("model", ["claude-sonnet-5", "claude-haiku-4-5", "claude-opus-5-5"])
async def test_claude_gets_anthropics_body_with_a_version_for_its_model(model):
    options = {"system": LONG, "tools": [READ], "reasoning": "high", "max_tokens": 30_000}
    direct = await body_of(f"anthropic/{model}", **options)
    hosted = await body_of(f"vertex/{model}", settings=settings(), **options)
    del direct["model"]
    assert hosted == direct | {"anthropic_version": "vertex-2023-10-16"}
    assert find(hosted, "cache_control")


@pytest.mark.parametrize("model", ["gemini-3.5-flash", "gemini-2.5-pro"])
async def test_gemini_gets_the_body_of_the_gemini_api(model):
    options = {"system": LONG, "tools": [READ], "reasoning": "low", "max_tokens": 9000}
    hosted = await body_of(f"vertex/{model}", settings=settings(), **options)
    assert hosted == await body_of(f"gemini/{model}", **options)


async def test_a_real_exchange_has_our_url_and_contents_and_decodes(shared):
    path = shared / "feature-recordings/vertex/google-vertex-service-tier-flex-stream.json"
    (exchange,) = json.loads(path.read_text())["exchanges"]
    tape = Tape(Canned(exchange["response"]["body"].encode()))
    async with testing.connect(settings(project="PROJECT"), transport=tape) as client:
        provider = client.provider("vertex/gemini-3-flash-preview")
        result = await provider.stream(ww.Request("Reply with exactly: OK")).collect()
    assert tape.requests[0].url == exchange["url"] + "?alt=sse"
    assert tape.bodies[0]["contents"] == exchange["request"]["contents"]
    assert (result.text, result.usage.output_tokens, result.provider) == ("OK", 101, "vertex")


@pytest.mark.parametrize(
    ("author", "dialect", "other"), [(CLAUDE, "anthropic", GEMINI), (GEMINI, "gemini", CLAUDE)]
)
async def test_a_signature_goes_back_only_to_the_family_that_made_it(author, dialect, other):
    reply = Canned(stream_of(dialect, thinking="Hm.", args=["{}"]))
    result = await outcome(author, reply, vendors={"vertex": {"project": "acme"}})
    history = [ww.User("Hi"), result.message, ww.ToolResult("t1", "Done.")]
    own, foreign = [
        (await prepared(spec, history, tools=[READ], settings=settings())).body
        for spec in (author, other)
    ]
    assert b"c2ln" in own and b"c2ln" not in foreign


@pytest.mark.parametrize(
    ("spec", "fields", "complaint"),
    [
        (GEMINI, {"project": None}, "set vendors.vertex.project or GOOGLE_CLOUD_PROJECT"),
        (GEMINI, {"project": "My Project"}, "vendors.vertex.project must be"),
        (GEMINI, {"region": "example.com/"}, "vendors.vertex.region must be"),
        ("vertex/meta/llama-4", {}, "'meta/llama-4'.* start with gemini or claude"),
    ],
)
async def test_what_cannot_be_reached_is_refused_before_sending(spec, fields, complaint):
    with pytest.raises(ww.ConfigError, match=complaint):
        await prepared(spec, settings=settings(**fields))
