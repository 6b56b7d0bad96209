"""The tap under plain httpx and httpx2 clients, with the vendor in the same process."""

import asyncio
import gc
import gzip
import json
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import brotli
import httpx
import httpx2
import pytest

import warmwire as ww
from tests.server import serving
from warmwire import testing
from warmwire.containers.files import catalog_path
from warmwire.tap import Tap

MESSAGES = "https://api.anthropic.com/v1/messages"
RESPONSES = "https://api.openai.com/v1/responses"
CHAT = "https://api.openai.com/v1/chat/completions"
RULES = "Answer in one line, and never guess. " * 300
MARKER = {"type": "ephemeral"}
NAMED = {"x-warmwire-session": "chat-7"}
HEADERS = {"x-api-key": "k", "authorization": "Bearer k", "anthropic-version": "2023-06-01"}


def messages(*said, **more):
    history = [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(said)]
    body = {"model": "claude-sonnet-5", "max_tokens": 64, "system": RULES, "messages": history}
    return body | more


def marked(*said, **more):
    return messages(*said, cache_control=MARKER, **more)


class Host:
    """A tapped client in front of the simulated vendor, which sends its body in small pieces."""

    def __init__(self, library=httpx, settings=None, *, replies=(), pack=None, **options):
        self.library, self.pack = library, pack
        self.vendor, self.events = testing.SimulatedVendor(replies), testing.EventLog()
        self.tap = Tap(settings, **{"events": self.events} | options)
        self.client = self.tap.attach(library.Client(transport=library.MockTransport(self.answer)))
        self.client.headers.update(HEADERS)
        self.pieces_sent = 0

    def answer(self, request):
        assert int(request.headers["content-length"]) == len(request.content)
        assert b"".join(request.stream) == request.content
        status, headers, self.wire = asyncio.run(self.ask_vendor(request))
        if self.pack:
            headers["content-encoding"], self.wire = self.pack[0], self.pack[1](self.wire)
        return self.library.Response(status, headers=headers, content=self.pieces(self.wire))

    async def ask_vendor(self, request):
        sent = ww.HttpRequest(str(request.url), headers=dict(request.headers), body=request.content)
        async with self.vendor.send(sent) as reply:
            return reply.status, dict(reply.headers), b"".join([data async for data in reply.body])

    def pieces(self, wire):
        for start in range(0, len(wire), 40):
            self.pieces_sent += 1
            yield wire[start : start + 40]

    def post(self, body, url=MESSAGES, **options):
        return self.client.post(url, json=body, **options)

    def opened(self, body, **options):
        request = self.client.build_request("POST", MESSAGES, json=body, **options)
        return self.client.send(request, stream=True)

    @property
    def calls(self):
        return self.events.of(ww.CallFinished)

    @property
    def last_sent(self):
        return json.loads(self.vendor.requests[-1].body)


def canned(handler, library=httpx, **options):
    events = testing.EventLog()
    client = library.Client(transport=library.MockTransport(handler), follow_redirects=True)
    return Tap(events=events, **options).attach(client), events


PACKINGS = [None, ("gzip", gzip.compress), ("br", brotli.compress), ("deflate", zlib.compress)]


@pytest.mark.parametrize("library", [httpx, httpx2])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("pack", PACKINGS)
def test_a_conversation_is_found_judged_and_priced(library, stream, pack):
    host = Host(library, pack=pack)
    host.post(marked("a", stream=stream))
    response = host.post(marked("a", "OK", "b", stream=stream))
    host.post(marked("a", "OK", "b", "OK", "c", stream=stream, system=f"It is noon. {RULES}"))

    assert b"OK" in response.content and response.elapsed is not None
    assert [call.cache.status for call in host.calls] == ["first", "hit", "miss"]
    (miss,) = host.events.of(ww.CacheMiss)
    assert (miss.report.cause, miss.report.path) == ("changed", "system[0]")
    assert miss.report.after.startswith("It is noon.")
    (summary,) = host.tap.summaries().values()
    assert summary.cost == sum(call.cost for call in host.calls) > 0


@pytest.mark.parametrize("pack", PACKINGS[:3])
def test_no_byte_changes_and_each_piece_is_handed_on_before_the_next_is_read(pack):
    host = Host(pack=pack)
    body = json.dumps(marked("é", stream=True), indent=3).encode()
    with host.client.stream("POST", MESSAGES, content=body) as response:
        received = [(piece, host.pieces_sent) for piece in response.iter_raw()]
    assert host.vendor.requests[0].body == body
    assert b"".join(piece for piece, _ in received) == host.wire
    assert [sent for _, sent in received] == list(range(1, len(received) + 1))


def test_the_header_names_the_conversation_and_is_never_sent_on():
    host = Host()
    host.post(marked("a"), headers=NAMED)
    host.post(marked("b"), headers=NAMED)
    assert {name: s.calls for name, s in host.tap.summaries().items()} == {"chat-7": 2}
    assert not any("x-warmwire-session" in sent.headers for sent in host.vendor.requests)


def test_other_requests_lose_the_header_and_are_otherwise_ignored(caplog):
    seen = []
    client, events = canned(lambda request: seen.append(request) or httpx.Response(200, json={}))
    client.post(f"{MESSAGES}/count_tokens", json=marked("a"), headers=NAMED)
    client.get(RESPONSES, headers=NAMED)
    client.post(MESSAGES, content=iter([b"{}"]), headers=NAMED)
    assert not any("x-warmwire-session" in request.headers for request in seen)
    assert not events and not caplog.records


def test_a_pause_past_the_lifetime_is_announced_before_the_call():
    host = Host(settings=ww.Settings(vendors={"anthropic": {"cache": {"lifetime": 1e-9}}}))
    host.post(marked("a"))
    host.vendor.clock.advance(600)
    host.post(marked("a", "OK", "b"))
    assert [type(event) for event in host.events[1:]] == [
        ww.ColdCache,
        ww.CacheMiss,
        ww.CallFinished,
    ]
    assert host.calls[-1].cache.cause == "expired"


@pytest.mark.parametrize("pack", PACKINGS[:2])
@pytest.mark.parametrize("how", ["closed", "dropped"])
def test_a_stream_that_is_left_finishes_once_with_what_it_cost(pack, how):
    host = Host(pack=pack, replies=[" ".join(map(str, range(400)))])
    response = host.opened(marked("a", stream=True))
    lines = response.iter_lines()
    next(line for line in lines if "text_delta" in line)
    assert not host.calls
    if how == "closed":
        response.close()
    del response, lines
    gc.collect()
    (call,) = host.calls
    assert call.outcome == "left" and call.usage.input_tokens > 1000 and call.cost > 0


@pytest.mark.parametrize("pack", PACKINGS[:2])
def test_a_stream_is_done_at_its_closing_event_though_it_is_never_closed(pack):
    host = Host(pack=pack)
    lines = host.opened(marked("a", stream=True)).iter_lines()
    next(line for line in lines if line.startswith("data") and "message_stop" in line)
    next(lines)
    assert [call.outcome for call in host.calls] == ["done"]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (testing.Fault("overloaded"), "failed"),
        (testing.Fault("overloaded", after="Half"), "failed"),
        (testing.Fault("truncated", after="Half"), "failed"),
        (testing.Fault("malformed_tool_args"), "done"),
    ],
)
def test_a_fault_at_the_vendor_ends_the_call_and_the_next_is_judged(fault, outcome):
    host = Host(replies=["OK", fault])
    for said in (["a"], ["a", "OK", "b"], ["a", "OK", "b"]):
        host.post(marked(*said, stream=True))
    assert [call.outcome for call in host.calls] == ["done", outcome, "done"]
    assert host.calls[-1].cache.status == "hit"


def test_a_request_that_gets_no_response_fails_and_does_not_overlap_its_retry():
    host = Host(replies=["OK", testing.Fault("connection")])
    host.post(marked("a"), headers=NAMED)
    with pytest.raises(ww.ProviderError) as still_held:
        host.post(marked("a", "OK", "b"), headers=NAMED)
    host.post(marked("a", "OK", "b"), headers=NAMED)
    assert [call.outcome for call in host.calls] == ["done", "failed", "done"], still_held
    assert host.calls[-1].cache.status == "hit"


async def test_a_call_that_is_cancelled_before_its_response_still_finishes():
    events, arrived = testing.EventLog(), asyncio.Event()

    async def hang(request):
        arrived.set()
        await asyncio.Event().wait()

    client = Tap(events=events).attach(httpx.AsyncClient(transport=httpx.MockTransport(hang)))
    task = asyncio.create_task(client.post(MESSAGES, json=marked("a")))
    await arrived.wait()
    task.cancel()
    await asyncio.wait([task])
    del task
    gc.collect()
    assert [call.outcome for call in events] == ["failed"]


@pytest.mark.parametrize("library", [httpx, httpx2])
async def test_a_connection_that_breaks_fails_the_call_with_the_clients_own_error(library):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 9}}}

    async def break_off(peer):
        await peer.start(headers={"content-type": "text/event-stream"})
        await peer.send(b"data: %b\n\n" % json.dumps(start).encode())
        peer.close()

    events = testing.EventLog()
    client = Tap(events=events).attach(library.AsyncClient(verify=False))
    async with serving(break_off) as server, client:
        with pytest.raises(library.RemoteProtocolError):
            await client.post(f"{server.url}/messages", json=marked("a", stream=True))
    assert [(call.outcome, call.usage.input_tokens) for call in events] == [("failed", 9)]


def test_a_redirect_is_one_call_and_keeps_its_name():
    host = Host()

    def moved(request):
        if request.url.host == "old.example":
            return httpx.Response(307, headers={"location": "https://new.example/v1/messages"})
        request.read()
        return host.answer(request)

    client, events = canned(moved)
    client.post("https://old.example/v1/messages", json=marked("a"), headers=NAMED | HEADERS)
    assert [(call.outcome, call.session_id) for call in events] == [("done", "chat-7")]


def test_a_history_that_the_vendor_keeps_is_followed_by_its_ids():
    reads = iter([0, 2048, 0])

    def answer(request):
        usage = {"input_tokens": 2100, "input_tokens_details": {"cached_tokens": next(reads)}}
        reply = {"object": "response", "status": "completed", "output": [], "usage": usage}
        return httpx.Response(200, json=reply | {"id": json.loads(request.content)["input"]})

    client, events = canned(answer)
    for said, previous, rules in (("a", None, "x"), ("b", "a", "x"), ("c", "b", "y")):
        body = {"input": said, "previous_response_id": previous, "instructions": rules}
        client.post(RESPONSES, json=body | {"model": "gpt-5.5"})
    calls = events.of(ww.CallFinished)
    assert [(call.cache.status, call.cache.path) for call in calls] == [
        ("first", None),
        ("hit", None),
        ("miss", "system[0]"),
    ]
    assert len({call.session_id for call in calls}) == 1


def test_threads_share_a_tap_and_keep_their_conversations_apart():
    host = Host()

    def converse(name):
        said = [f"I am {name}."]
        for _ in range(4):
            reply = {"content": [{"type": "text", "text": name}], "usage": {"input_tokens": 9}}
            transport = httpx.MockTransport(lambda _, reply=reply: httpx.Response(200, json=reply))
            host.tap.attach(httpx.Client(transport=transport)).post(MESSAGES, json=marked(*said))
            said += [name, "Go on."]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(converse, map(str, range(16))))
    assert [summary.calls for summary in host.tap.summaries().values()] == [4] * 16


def test_attaching_twice_counts_once_and_an_sdk_client_is_refused():
    host = Host()
    assert host.tap.attach(host.client) is host.client
    host.post(marked("a"))
    assert len(host.calls) == 1
    with pytest.raises(TypeError, match="httpx or httpx2 client, not object"):
        host.tap.attach(object())


def test_a_sink_may_use_the_tap():
    seen = []
    host = Host(events=lambda event: seen.append(host.tap.summaries()[event.session_id].calls))
    host.post(marked("a"))
    assert seen == [1]


def fail(event):
    raise RuntimeError("the sink is broken")


@pytest.mark.parametrize(
    ("options", "body", "status"),
    [({"events": fail}, marked("a"), 200), ({}, marked("a", messages=7), 400)],
)
def test_a_fault_in_the_tap_is_logged_once_and_the_call_goes_on(options, body, status, caplog):
    host = Host(**options)
    assert [host.post(body).status_code for _ in range(3)] == [status] * 3
    assert len([record for record in caplog.records if record.name == "warmwire"]) == 1


def test_prices_come_from_the_saved_catalogue(shared):
    catalog_path().parent.mkdir(parents=True)
    shutil.copy(shared / "models-dev" / "api.json", catalog_path())
    host = Host()
    host.post(messages("a", model="claude-haiku-4-5"))
    (call,) = host.calls
    assert call.cost == Decimal(call.usage.input_tokens + 5 * call.usage.output_tokens) / 10**6


async def test_a_slow_catalogue_holds_no_call_up_and_prices_the_later_ones():
    release = asyncio.Event()

    async def catalogue(peer):
        await release.wait()
        models = {"claude-new": {"cost": {"input": 1, "output": 1}}}
        await peer.answer(json.dumps({"anthropic": {"models": models}}).encode())

    async with serving(catalogue) as server, asyncio.timeout(30):
        host = Host(settings=ww.Settings(offline=False, catalog_url=server.url))
        await asyncio.to_thread(host.post, messages("a", model="claude-new"))
        assert host.calls[-1].cost is None
        release.set()
        while host.calls[-1].cost is None:
            await asyncio.to_thread(host.post, messages("a", model="claude-new"))


def unmarked(value):
    """A body without its markers, and with text that stands alone as a plain string."""
    if isinstance(value, dict):
        markers = ("cache_control", "prompt_cache_breakpoint")
        return {name: unmarked(item) for name, item in value.items() if name not in markers}
    if not isinstance(value, list):
        return value
    items = [unmarked(item) for item in value]
    return items[0]["text"] if len(items) == 1 and "text" in items[0] else items


def openai(field):
    def body(*said):
        history = [{"role": "system", "content": RULES}, *messages(*said)["messages"]]
        return {"model": "gpt-5.6", field: history}

    return body


def with_a_tool(*said):
    return messages(*said, tools=[{"name": "f", "input_schema": {"type": "object"}}])


@pytest.mark.parametrize(
    ("url", "body", "count"),
    [(MESSAGES, with_a_tool, 4), (RESPONSES, openai("input"), 3), (CHAT, openai("messages"), 3)],
)
def test_marking_adds_the_anchors_and_nothing_else(url, body, count):
    host = Host(mark=True)
    for said in (["a"], ["a", "OK", "b"], ["a", "OK", "b", "OK", "c"]):
        assert host.post(body(*said), url).status_code == 200
        assert unmarked(host.last_sent) == body(*said)
    sent = host.vendor.requests[-1].body
    assert sent.count(b"cache_control") + sent.count(b"prompt_cache_breakpoint") == count
    assert [call.cache.status for call in host.calls] == ["first", "hit", "hit"]


def test_an_agent_without_markers_is_told_that_nothing_is_cached():
    host = Host()
    for said in (["a"], ["a", "OK", "b"]):
        host.post(with_a_tool(*said))
    assert all("no cache markers" in call.cache.reason for call in host.calls)
    (summary,) = host.tap.summaries().values()
    assert "mark=True" in str(summary.advice)


def test_marking_asks_for_the_lifetime_in_the_settings():
    host = Host(settings=ww.Settings(cache_ttl="1h"), mark=True)
    host.post(messages("a"))
    assert host.last_sent["system"][0]["cache_control"] == MARKER | {"ttl": "1h"}


@pytest.mark.parametrize(
    ("url", "body", "headers"),
    [
        (MESSAGES, marked("a"), {}),
        (MESSAGES, messages("a"), {"authorization": "AWS4-HMAC-SHA256 Signature=0"}),
        ("https://llm.example/v1/messages", messages("a", model="homemade"), {}),
        ("https://llm.example/v1/chat/completions", messages("a"), {}),
        (CHAT, openai("messages")("a") | {"model": "gpt-5.5"}, {}),
        (RESPONSES, openai("input")("a") | {"prompt_cache_options": {"mode": "explicit"}}, {}),
    ],
)
def test_marking_leaves_alone_what_has_markers_or_may_refuse_them(url, body, headers):
    host, content = Host(mark=True), json.dumps(body, indent=1).encode()
    host.client.post(url, content=content, headers=headers)
    assert host.vendor.requests[0].body == content


def test_claude_codes_traffic_gives_its_one_miss(shared):
    lines = (shared / "logs" / "claude-trace.jsonl").read_text().splitlines()
    for_replay = iter(exchanges := [json.loads(line) for line in lines])

    def replay(request):
        response = next(for_replay)["response"]
        content = response.get("body_raw") or json.dumps(response["body"])
        return httpx.Response(response["status_code"], content=content)

    client, events = canned(replay)
    for exchange in exchanges:
        client.post(exchange["request"]["url"], json=exchange["request"]["body"])
    assert [call.outcome for call in events.of(ww.CallFinished)] == ["done"] * 64
    (miss,) = events.of(ww.CacheMiss)
    assert (miss.report.cause, miss.report.path) == ("changed", "system[1]")


def read_until(response, sign):
    """Leaves a stream open just after `sign`, for as long as what this returns is held."""
    pieces, seen = response.iter_bytes(), b""
    while sign not in seen:
        seen += next(pieces)
    return response, pieces


@pytest.mark.parametrize("headers", [{}, NAMED])
@pytest.mark.parametrize("reply", ["OK", ww.ToolCall("call_1", "read", {"path": "a"})])
def test_an_open_stream_ends_with_the_request_that_holds_its_reply(headers, reply):
    host, said, answer = Host(replies=[reply]), reply, "b"
    if isinstance(reply, ww.ToolCall):
        said = [{"type": "tool_use", "id": reply.id, "name": reply.name, "input": reply.args}]
        answer = [{"type": "tool_result", "tool_use_id": reply.id, "content": "b"}]
    held = read_until(host.opened(marked("a", stream=True), headers=headers), b"message_delta")
    host.post(marked("a", said, answer), headers=headers)
    host.post(marked("a", said, answer, "OK", "c", system=f"Noon. {RULES}"), headers=headers)

    assert [call.outcome for call in host.calls] == ["left", "done", "done"]
    assert host.calls[2].cache.cause == "changed" and len(host.tap.summaries()) == 1
    held[0].close()
    assert len(host.calls) == 3


def test_a_twins_next_turn_does_not_end_a_stream_with_the_same_words():
    host = Host()
    host.post(marked("a"))
    _response, rest = read_until(host.opened(marked("a", stream=True)), b"message_delta")
    host.post(marked("a", "OK", "b"))
    list(rest)
    assert [call.outcome for call in host.calls] == ["done"] * 3


@pytest.mark.parametrize("body", [messages("a", note="\ud83d"), messages("\ud83d")])
def test_a_request_that_cannot_be_written_anew_is_watched_unmarked(body):
    sent, content = [], json.dumps(body).encode()

    def answer(request):
        sent.append(request.content)
        return httpx.Response(200, json={"content": [], "usage": {"input_tokens": 9}})

    client, events = canned(answer, mark=True)
    client.post(MESSAGES, content=content)
    assert sent == [content]
    assert [call.usage.input_tokens for call in events.of(ww.CallFinished)] == [9]
