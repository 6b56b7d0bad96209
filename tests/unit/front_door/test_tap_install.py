"""A tap that is installed hears every client of the process, once."""

import asyncio
import json
import sys
import threading

import httpx
import pytest

import warmwire as ww
from tests.command import python
from tests.server import free_port
from warmwire import tap, testing

BODY = {
    "model": "claude-sonnet-5",
    "max_tokens": 64,
    "messages": [{"role": "user", "content": "Hi"}],
}
REPLY = {
    "content": [{"type": "text", "text": "OK"}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 3, "output_tokens": 1},
}
HEADERS = {"anthropic-version": "2023-06-01", "x-api-key": "k"}
URL = "http://127.0.0.1:1/v1/messages"


@pytest.fixture(params=["httpx", "httpx2"])
def library(request):
    return pytest.importorskip(request.param)


@pytest.fixture
def events():
    return testing.EventLog()


@pytest.fixture
def url():
    with testing.SimulatedVendor().listen() as root:
        yield f"{root}/v1/messages"


def mocked(library, headers=None):
    answer = library.MockTransport(lambda _: library.Response(200, json=REPLY, headers=headers))
    return library.Client(transport=answer)


def outcomes(events):
    return [call.outcome for call in events.of(ww.CallFinished)]


def test_clients_old_and_new_are_heard_in_any_thread_until_it_is_undone(library, events):
    earlier, before = mocked(library), (dict(vars(library.Client)), sys.meta_path[:])
    with tap.install(events=events) as installed:
        earlier.post(URL, json=BODY)
        thread = threading.Thread(target=lambda: mocked(library).post(URL, json=BODY))
        thread.start()
        thread.join()
    earlier.post(URL, json=BODY)
    assert outcomes(events) == ["done", "done"]
    assert sum(summary.calls for summary in installed.summaries().values()) == 2
    assert (dict(vars(library.Client)), sys.meta_path) == before


def test_installs_can_be_undone_in_any_order(library):
    client, first, second = mocked(library), testing.EventLog(), testing.EventLog()
    one, other = tap.install(events=first), tap.Tap(events=second).install()
    client.post(URL, json=BODY)
    one.undo()
    one.undo()
    client.post(URL, json=BODY)
    other.undo()
    client.post(URL, json=BODY)
    assert (len(first), len(second)) == (1, 2)


def test_a_call_counts_once_however_often_its_tap_is_installed_or_attached(library, events):
    with tap.install(events=events) as installed:
        with tap.install(events=events), installed.install():
            installed.attach(mocked(library)).post(URL, json=BODY)
            mocked(library).post(URL, json=BODY)
        mocked(library).post(URL, json=BODY)
    assert outcomes(events) == ["done"] * 3


@pytest.mark.parametrize("http", ["httpx", "aiohttp"])
async def test_warmwires_own_calls_are_left_out(http, url, events):
    vendors = {"anthropic": {"base_url": url.removesuffix("/messages"), "api_key": "k"}}
    with tap.install(events=events):
        async with ww.connect(ww.Settings(http=http, vendors=vendors)) as client:
            result = await client.provider("anthropic/claude-sonnet-5").execute(ww.Request("Hi"))
    assert (result.text, events) == ("OK", [])


def test_a_request_with_no_response_fails_at_once_and_raises_as_usual(library, events):
    with tap.install(events=events), pytest.raises(library.ConnectError):
        library.post(f"http://127.0.0.1:{free_port()}/v1/messages", json=BODY)
    assert outcomes(events) == ["failed"]


async def test_a_cancelled_request_is_left(library, events):
    transport = library.MockTransport(lambda _: asyncio.Event().wait())
    with tap.install(events=events), pytest.raises(TimeoutError):
        await asyncio.wait_for(library.AsyncClient(transport=transport).post(URL, json=BODY), 0.01)
    assert outcomes(events) == ["left"]


def test_a_request_that_cannot_be_read_goes_out_all_the_same(library, events):
    with tap.install(events=events):
        assert mocked(library).post(URL, json={"model": "m", "messages": 5}).json() == REPLY
    assert events == []


async def whole(response):
    return await response.read()


async def by_line(response):
    return b"".join([line async for line in response.content])


async def as_it_comes(response):
    return b"".join([piece async for piece in response.content.iter_any()])


async def by_chunk(response):
    return b"".join([piece async for piece, _ in response.content.iter_chunks()])


@pytest.mark.parametrize("read", [whole, by_line, as_it_comes, by_chunk])
@pytest.mark.parametrize("stream", [False, True])
async def test_aiohttp_is_heard_however_it_is_read(read, stream, url, events):
    aiohttp = pytest.importorskip("aiohttp")
    body = BODY | {"stream": stream}
    sent = {"data": json.dumps(body)} if stream else {"json": body}
    with tap.install(events=events), tap.install():
        async with (
            aiohttp.ClientSession(headers=HEADERS) as session,
            session.post(url, **sent) as response,
        ):
            assert b"OK" in await read(response)
    (call,) = events
    assert (call.outcome, call.cost > 0) == ("done", True)


async def test_an_aiohttp_response_that_is_closed_unread_is_left(url, events):
    aiohttp = pytest.importorskip("aiohttp")
    with tap.install(events=events):
        async with aiohttp.ClientSession(headers=HEADERS) as session, session.post(url, json=BODY):
            pass
        assert outcomes(events) == ["left"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_call_has_its_request_id_and_its_times(stream, url, events):
    with tap.install(events=events):
        response = httpx.post(url, json=BODY | {"stream": stream}, headers=HEADERS)
    (call,) = events
    assert call.request_id == response.headers["request-id"]
    assert (call.time_to_first_token is not None) == stream
    assert call.duration >= (call.time_to_first_token or 0)


def test_a_key_that_comes_back_as_the_request_id_is_masked(events):
    key = "sk-ant-0123456789abcdef"
    with tap.install(events=events):
        mocked(httpx, {"request-id": key}).post(URL, json=BODY, headers={"x-api-key": key})
    assert events[0].request_id == "*" * len(key)


@pytest.mark.long
async def test_it_imports_no_http_library_and_hears_one_that_is_imported_later(url):
    script = f"""
import sys
from warmwire import tap
with tap.install() as installed:
    print({{"httpx", "httpx2", "aiohttp"}} & sys.modules.keys())
    import httpx
    httpx.post({url!r}, json={BODY!r})
print(list(installed.summaries()), type(httpx.__loader__).__name__)
"""
    done = await python("-c", script)
    assert done.stdout.splitlines() == ["set()", "['conversation-1'] SourceFileLoader"]


@pytest.mark.parametrize(("last", "outcome"), [("message_delta", "done"), ("text_delta", "left")])
def test_a_stream_is_whole_once_it_has_told_why_it_stopped(last, outcome, url, events):
    sent = {"json": BODY | {"stream": True}, "headers": HEADERS}
    text = httpx.post(url, **sent).content
    pieces = (event + b"\n\n" for event in text.split(b"\n\n"))
    client = httpx.Client(
        transport=httpx.MockTransport(lambda _: httpx.Response(200, content=pieces))
    )
    with tap.install(events=events), client.stream("POST", url, **sent) as response:
        next(piece for piece in response.iter_bytes() if last.encode() in piece)
    assert (outcomes(events), events[0].cost_is_partial) == ([outcome], outcome == "left")
