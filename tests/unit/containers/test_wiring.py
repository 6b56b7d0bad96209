import asyncio
import json

import pytest

import warmwire as ww
from tests.traffic import Tape, as_json
from warmwire import extend, testing

HI = ww.Request("Hi", quiet_model_fallback=True)


@pytest.mark.long
async def test_a_thousand_calls_build_one_provider_and_read_the_key_once():
    container = testing.FakeContainer()
    client = container.client()
    await asyncio.gather(*(client.provider().execute(HI) for _ in range(1000)))
    assert container.keys().reads == 1
    assert client.provider("anthropic") is container.provider() is client.registry.get()


class OnlyExecutes:
    info = ww.ProviderInfo(id="mine", name="Mine")

    async def execute(self, request):
        return ww.Result(ww.Assistant(f"From {request.model}"))


async def test_a_registered_provider_with_only_execute_streams_too():
    async with testing.connect() as client:
        client.registry.register(OnlyExecutes())
        chunks = [chunk async for chunk in client.provider("mine/m").stream(HI)]
        assert "mine" in client.registry.ids()
    assert [type(chunk) for chunk in chunks] == [ww.TextDelta, ww.Usage, ww.Done]
    assert chunks[0].text == "From m"


async def test_overriding_the_registry_swaps_every_provider():
    class Always:
        def get(self, spec=None):
            return OnlyExecutes()

    container = ww.Container(registry=Always())
    assert (await container.provider().execute(HI)).text == "From None"
    assert (await container.client().provider("openai").stream(HI).collect()).text == "From None"
    await container.aclose()


async def test_the_fake_container_ignores_the_machine(monkeypatch):
    monkeypatch.setenv("WARMWIRE_MODEL", "openai")
    assert testing.FakeContainer().provider().info.id == "anthropic"


async def test_a_package_adds_a_vendor_and_a_dialect_through_the_container():
    def encode(plan):
        lines = [part.text for entry in plan.entries for part in entry.parts]
        return extend.Draft(
            path="/say", body={"lines": lines}, messages=[str(e.parts) for e in plan.entries]
        )

    class Decoder:
        def __init__(self, reply):
            self.reply = reply

        def body(self, body):
            self.reply.add(self.reply.open("text"), body["said"])

    rules = extend.HistoryRules(call_id=".+", result_media="never")
    tape = Tape(as_json({"said": "Hello"}))
    container = testing.FakeContainer(transport=tape)
    container.extra_dialects.add_args(
        extend.Dialect(name="lines", history=rules, encode=encode, decoder=Decoder)
    )
    container.extra_vendors.add_args(
        extend.Vendor(id="acme", dialect="lines", base_url="http://127.0.0.1:1")
    )
    assert (await container.client().provider("acme/m").execute(HI)).text == "Hello"
    assert json.loads(tape.requests[0].body) == {"lines": ["Hi"]}
    assert "acme" not in testing.FakeContainer().registry().ids()


async def test_a_stream_has_no_result_before_its_end():
    async with testing.connect() as client:
        with pytest.raises(RuntimeError, match="not read to its end"):
            _ = client.provider().stream(HI).result


async def test_a_stream_that_outlives_its_client_does_not_end_as_if_complete():
    async with testing.connect() as client:
        await anext(stream := client.provider().stream(HI))
    with pytest.raises(RuntimeError, match="client closed"):
        await stream.collect()
