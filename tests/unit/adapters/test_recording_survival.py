"""A recording outlives faults, upgrades and edits."""

import asyncio
import json
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import READ, Tape, once
from tests.unit.adapters.test_recovery import fault
from warmwire import testing
from warmwire.adapters.recording import file

HI = ww.Request("Hi", model="claude-sonnet-5")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traffic.json"


async def record(path, *requests):
    vendor = testing.SimulatedVendor([f"Reply {n}" for n in range(len(requests))])
    async with testing.connect(transport=vendor, record=path) as client:
        return [await client.provider().execute(request) for request in requests]


async def replay(path, *requests, **options):
    async with testing.connect(transport=ww.ReplayTransport(path, **options)) as client:
        return [await client.provider().execute(request) for request in requests]


async def test_a_full_disk_costs_only_the_exchange_that_met_it(path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    await record(path, HI)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        huge = replace(HI, messages="word " * 30_000)
        await record(path, huge)
        older = json.loads(path.read_text())["exchanges"]
        await record(path, HI, huge, HI)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (len(older), len(json.loads(path.read_text())["exchanges"])) == (1, 2)


async def test_a_file_that_is_cut_anywhere_gives_its_whole_exchanges(path):
    await record(path, HI, HI)
    text = path.read_bytes()
    first = text.index(b"\n}") + 2
    for end in [*range(first - 4, first + 6), *range(70, len(text) - 5, 397)]:
        path.write_bytes(text[:end])
        assert len(file.read(path)) == (1 if end >= first else 0)


async def test_a_second_recorder_is_refused_until_the_first_client_closes(path):
    own = ww.RecordingTransport(testing.SimulatedVendor(), path)
    async with testing.connect(transport=own) as client:
        await client.provider().execute(HI)
        with pytest.raises(ww.ConfigError, match="in use"):
            await record(path, HI)
    await record(path, HI, HI)
    assert len(file.read(path)) == 2


async def test_a_recorder_serves_one_client(path):
    own = ww.RecordingTransport(testing.SimulatedVendor(), path)
    async with testing.connect(transport=own) as client:
        await client.provider().execute(HI)
    async with testing.connect(transport=own) as client:
        with pytest.raises(RuntimeError, match="one for each client"):
            await client.provider().execute(HI)
    assert len(file.read(path)) == 1


async def test_a_stream_that_is_open_when_the_recorder_closes_is_saved(path):
    own = ww.RecordingTransport(testing.SimulatedVendor(["Many words. " * 50]), path)
    async with testing.connect(transport=own) as client, client.provider().stream(HI) as stream:
        await anext(stream)
        await own.aclose()
    [exchange] = file.read(path)
    assert "Many" in "".join(text for _, text in exchange.response.chunks)


async def test_calls_that_are_cancelled_while_saving_are_saved(path):
    vendor = testing.SimulatedVendor()
    async with testing.connect(transport=vendor, record=path) as client:
        calls = [asyncio.create_task(client.provider().execute(HI)) for _ in range(20)]
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
    assert len(file.read(path)) == 20


async def test_a_setting_in_a_header_garbles_nothing(path):
    headers = {"x-auth-type": "service", "x-token-budget": "100000", "x-auth-token": "stream"}
    request = replace(HI, max_tokens=100_000, extra_headers=headers)
    vendor = testing.SimulatedVendor(["The service has 100000 users."])
    async with testing.connect(transport=vendor, record=path) as client:
        live = await client.provider().execute(request)
    assert await replay(path, request) == [live]


async def test_a_secret_in_the_query_is_masked_where_an_error_quotes_it(path):
    url = "https://a.example/v1?sig=s3cr3t%2Fpart"
    settings = ww.Settings(vendors={"anthropic": {"base_url": url}})
    tape = Tape(fault(404, f"No {url}, signed s3cr3t/part"))
    async with testing.connect(settings, transport=tape, record=path) as client:
        with pytest.raises(ww.ProviderError):
            await client.provider().execute(HI)
    assert "signed" in path.read_text() and "s3cr3t" not in path.read_text()


async def test_a_request_that_is_now_encoded_differently_still_replays(path):
    other = replace(HI, messages="Bye")
    live = await record(path, HI, other)
    path.write_text(path.read_text().replace('"body_digest": "', '"body_digest": "old'))
    assert await replay(path, other, HI) == live[::-1]


async def test_an_edit_is_shown_and_can_be_replayed_in_order(path):
    await record(path, HI, HI)
    edited = replace(HI, messages="Hello")
    with pytest.raises(ww.ReplayMismatchError, match=r"recorded: .*Hi.*\n +now: .*Hello"):
        await replay(path, edited)
    assert [r.text for r in await replay(path, edited, HI, match="order")] == ["Reply 0", "Reply 1"]


async def test_notices_and_web_search_are_kept(path):
    history = [ww.User("Hi"), ww.System("Be brief."), ww.ToolChange(add=[READ]), ww.User("Go")]
    request = replace(HI, messages=history, tools=[ww.WebSearch(max_uses=2)], tool_choice=READ)
    await record(path, request)
    assert replace(file.read(path)[0].load_request(), cache=None) == request


async def test_a_token_count_is_replayed_and_is_no_model_call(path):
    answers = []
    for ports in (lambda: {"record": path}, lambda: {"transport": ww.ReplayTransport(path)}):
        async with testing.connect(**ports()) as client:
            provider = client.provider()
            answers.append((await provider.count_tokens(HI), await provider.execute(HI)))
    assert answers[0] == answers[1] and len(file.read(path)) == 1


TOO_MANY = "max_tokens: 32000 > 4096, which is the maximum allowed number of output tokens"


async def test_a_refusal_and_its_mending_are_played_in_order(path):
    vendor = testing.SimulatedVendor(models=[testing.SimulatedModel(max_tokens=4096)])
    async with testing.connect(transport=vendor, record=path) as client:
        for _ in range(2):
            await client.provider().execute(HI)
    assert [result.attempts for result in await replay(path, HI, HI)] == [2, 1]


async def test_a_refusal_recorded_before_there_was_mending_is_still_raised(path):
    tape = Tape(fault(400, TOO_MANY))
    async with testing.connect(once(), transport=tape, record=path) as client:
        with pytest.raises(ww.InvalidRequestError):
            await client.provider().execute(HI)
    path.write_text(path.read_text().replace('"version": 2', '"version": 1'))
    with pytest.raises(ww.InvalidRequestError, match="4096"):
        await replay(path, HI)
