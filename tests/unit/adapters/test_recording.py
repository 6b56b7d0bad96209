import asyncio
import json
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import LONG, PNG, READ, VENDORS, Canned, Tape, once, stream_of
from warmwire import testing

pytest_plugins = ["pytester"]

REQUEST = ww.Request([ww.User("Hi")], system=["One.", LONG], tools=[READ], session_id="s")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traffic.json"


@pytest.mark.parametrize("vendor", VENDORS)
async def test_a_replay_gives_the_recorded_chunks_with_no_key_or_catalogue(vendor, path):
    catalog = testing.FakeCatalog(
        {f"{vendor}/m": ww.ModelFacts(output_limit=99, supports_images=True)}
    )
    request = ww.Request([ww.User(["Hi", PNG])], model="m")
    tape = Tape(
        Canned(stream_of(vendor, "é😀", args=["{}"]), size=3, headers={"set-cookie": "private"})
    )
    async with testing.connect(transport=tape, catalog=catalog, record=path) as client:
        recorded = [chunk async for chunk in client.provider(vendor).stream(request)]
    async with ww.connect(transport=ww.ReplayTransport(path)) as client:
        assert [chunk async for chunk in client.provider(vendor).stream(request)] == recorded
        with pytest.raises(ww.ReplayMismatchError, match="has been played"):
            await client.provider(vendor).execute(request)
    assert "private" not in path.read_text() and json.loads(path.read_text())["version"] == 3


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"system": ["One.", "Two."]}, "at system[1]"),
        ({"tools": []}, "at tools[read].description"),
        ({"messages": "Bye"}, "at messages[0]"),
        ({"max_tokens": 5}, "field max_tokens"),
    ],
)
async def test_a_request_that_differs_is_told_where(path, changes, place):
    async with testing.connect(record=path) as client:
        await client.provider().execute(REQUEST)
    async with ww.connect(transport=ww.ReplayTransport(path)) as client:
        with pytest.raises(ww.ReplayMismatchError) as caught:
            await client.provider().execute(replace(REQUEST, **changes))
    assert str(caught.value).endswith(place)


@pytest.mark.parametrize(("paced", "elapsed"), [(False, 0), (True, 180)])
async def test_faults_are_replayed_at_once_or_at_their_own_pace(path, paced, elapsed):
    vendor = testing.SimulatedVendor(
        [testing.Fault("stall", after="So"), testing.Fault("connection")]
    )
    clock = testing.FakeClock(now=0)
    for ports in (
        lambda: {"transport": vendor, "record": path},
        lambda: {"transport": ww.ReplayTransport(path, paced=paced, clock=clock)},
    ):
        async with testing.connect(once(), **ports()) as client:
            for error in (ww.StreamStallError, ww.ProviderConnectionError):
                with pytest.raises(error):
                    await client.provider().stream(REQUEST).collect()
    assert clock.now() == elapsed


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (None, "cannot be read"),
        ("{", "not valid JSON"),
        ('{"format": "warmwire.recording", "version": 9}', "upgrade"),
    ],
)
def test_a_file_that_is_no_recording_is_refused_with_its_cause(path, text, named):
    if text:
        path.write_text(text)
    with pytest.raises(ww.ConfigError, match=named):
        ww.ReplayTransport(path)


@pytest.mark.long
def test_the_fixture_records_and_then_replays(pytester):
    source = """
        import asyncio, warmwire as ww
        from warmwire import testing

        def test_it(warmwire_recording):
            async def ask():
                vendor = testing.SimulatedVendor([{reply!r}])
                keys = testing.FakeKeyStore()
                async with warmwire_recording(transport=vendor, keys=keys) as client:
                    return await client.provider().execute(ww.Request("Hi"))
            assert asyncio.run(ask()).text == "Recorded"
    """
    pytester.makepyfile(source.format(reply="Recorded"))
    pytester.runpytest_subprocess().stdout.fnmatch_lines(["*run once with --warmwire-record*"])
    pytester.runpytest_subprocess("--warmwire-record").assert_outcomes(passed=1)
    pytester.makepyfile(source.format(reply="Live"))
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    pytester.makepyfile(source.format(reply="Live").replace('"Hi"', '"Edited"'))
    pytester.runpytest_subprocess("--warmwire-match=order").assert_outcomes(passed=1)


async def test_a_replay_keeps_the_recorded_time_without_waiting_for_it(path):
    async def converse(client, pause):
        provider = client.provider()
        await provider.execute(REQUEST)
        async with provider.keep_warm(REQUEST, budget=1) as warm:
            await pause(400)
        warmed = await provider.execute(REQUEST)
        async with provider.keep_warm(REQUEST, budget=1) as brief:
            await pause(10)
        await provider.execute(REQUEST)
        await pause(400)
        late = await provider.execute(REQUEST)
        return warm.refreshes, warmed.cache.status, brief.stopped, late.cache.cause

    vendor = testing.SimulatedVendor([testing.Fault("rate_limit", retry_after=60)])
    async with testing.connect(transport=vendor, record=path) as client:
        live = await converse(client, vendor.clock.sleep)
    async with ww.connect(transport=ww.ReplayTransport(path)) as client, asyncio.timeout(30):
        assert (
            await converse(client, lambda _: asyncio.sleep(0.05))
            == live
            == (1, "hit", None, "expired")
        )

    async def no_pause(seconds):
        pass

    async with ww.connect(transport=(replay := ww.ReplayTransport(path))) as client:
        assert (await converse(client, no_pause))[-1] == "expired"
    assert replay.remaining == 0


async def test_a_run_that_sends_nothing_leaves_the_old_recording(path):
    async with testing.connect(record=path) as client:
        await client.provider().execute(REQUEST)
    async with ww.connect(record=path) as client:
        with pytest.raises(ww.AuthError):
            await client.provider().execute(REQUEST)
    assert ww.ReplayTransport(path).remaining == 1


async def test_the_query_of_an_endpoint_is_not_recorded(tmp_path):
    azure = {"endpoint": "https://a.example/openai/v1?api-key=in-the-query", "api_key": "other"}
    path = tmp_path / "r.json"
    async with testing.connect(ww.Settings(vendors={"azure": azure}), record=path) as client:
        await client.provider("azure/gpt-5.5").execute(ww.Request("Hi"))
    assert "a.example" in path.read_text() and "in-the-query" not in path.read_text()
