"""The simulated vendor on a real socket, as other clients meet it."""

import http.client
import json
import socket
import threading
from urllib.parse import urlsplit

import httpx
import pytest

import warmwire as ww
from warmwire.testing import Fault, SimulatedVendor

HI = [{"role": "user", "content": "Hi"}]
CHAT = {"model": "gpt-4o", "messages": HI}
PATH = "/v1/chat/completions"


def connection_to(url):
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=10)


@pytest.mark.long
def test_the_official_sdks_get_whole_replies_streams_and_errors():
    import anthropic
    import openai

    vendor = SimulatedVendor(["One", "Two " * 20, Fault("overloaded"), "Three", "Four"])
    with (
        vendor.listen() as url,
        anthropic.Anthropic(base_url=url, api_key="k", max_retries=0) as claude,
        openai.OpenAI(base_url=url + "/v1", api_key="k") as gpt,
    ):
        ask = {"model": "claude-sonnet-5", "max_tokens": 99, "messages": HI}
        assert claude.messages.create(**ask).content[0].text == "One"
        with claude.messages.stream(**ask) as stream:
            assert "".join(stream.text_stream) == "Two " * 20
        with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
            claude.messages.create(**ask)
        assert gpt.responses.create(model="gpt-5.6", input="Hi").output_text == "Three"
        assert gpt.chat.completions.create(**CHAT).choices[0].message.content == "Four"


@pytest.mark.long
async def test_warmwire_retries_a_dropped_connection_and_streams_the_reply(monkeypatch):
    vendor = SimulatedVendor([Fault("connection"), "Hello there, reader."])
    async with vendor.listen() as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
        async with (
            ww.connect() as client,
            client.provider("anthropic").stream(ww.Request([ww.User("Hi")])) as stream,
        ):
            async for _ in stream:
                pass
    assert stream.result.text == "Hello there, reader."
    assert len(vendor.requests) == 2


def test_one_connection_carries_replies_errors_and_streams():
    with SimulatedVendor([Fault("rate_limit", retry_after=2)]).listen() as url:
        connection, seen, sockets = connection_to(url), [], set()
        for method, body in [("POST", CHAT), ("HEAD", {}), ("POST", CHAT | {"stream": True})]:
            connection.request(method, PATH, json.dumps(body))
            response = connection.getresponse()
            response.read()
            seen.append((response.status, response.getheader("retry-after")))
            sockets.add(connection.sock)
        connection.close()
    assert seen == [(429, "2"), (400, None), (200, None)]
    assert len(sockets) == 1
    assert None not in sockets


@pytest.mark.parametrize(
    ("fault", "stream", "error"),
    [
        (Fault("connection"), False, httpx.RemoteProtocolError),
        (Fault("connection", after="Hello"), True, httpx.RemoteProtocolError),
        (Fault("truncated"), False, httpx.RemoteProtocolError),
        (Fault("stall"), False, httpx.ReadTimeout),
        (Fault("stall", after="Hello"), True, httpx.ReadTimeout),
    ],
)
@pytest.mark.long
def test_a_network_fault_happens_on_the_socket_and_the_next_call_works(fault, stream, error):
    patience = 0.5 if fault.kind == "stall" else 10
    with SimulatedVendor([fault]).listen() as url, httpx.Client(verify=False) as client:
        received = []

        def read():
            body = CHAT | {"stream": stream}
            with client.stream("POST", url + PATH, json=body, timeout=patience) as response:
                received.extend(response.iter_text())

        with pytest.raises(error):
            read()
        assert ("Hello" in "".join(received)) == stream
        assert client.post(url + PATH, json=CHAT).status_code == 200


def test_leaving_the_block_ends_a_stalled_call_and_frees_the_port_and_the_thread():
    threads = set(threading.enumerate())
    vendor = SimulatedVendor([Fault("stall", after="Hello")])
    with vendor.listen() as url:
        connection = connection_to(url)
        connection.request("POST", PATH, json.dumps(CHAT | {"stream": True}))
        response = connection.getresponse()
    with pytest.raises(http.client.IncompleteRead):
        response.read()
    connection.close()
    assert set(threading.enumerate()) <= threads
    with vendor.listen(urlsplit(url).port) as again:
        assert again == url


def test_what_is_not_http_gets_a_400():
    with (
        SimulatedVendor().listen() as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=10) as peer,
    ):
        peer.sendall(b"hello\r\n\r\n")
        assert peer.recv(100).startswith(b"HTTP/1.1 400")
