"""A program pays at start only for what it uses."""

import gc
import subprocess
import sys

import pytest

import warmwire as ww
from warmwire.containers.loading import load

FIRST_CALL = """
import asyncio, sys
import warmwire as ww

async def serve(reader, writer):
    await reader.readuntil(b"Hi")
    writer.write(b"HTTP/1.1 200 OK\\r\\ncontent-length: %d\\r\\n\\r\\n%b" % (len(REPLY), REPLY))

async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    vendors = {"openai": {"dialect": "openai-chat", "base_url": url, "api_key": "key"}}
    async with ww.connect(ww.Settings(vendors=vendors, offline=True, max_attempts=1)) as client:
        result = await client.provider("openai/gpt-4.1").execute(ww.Request("Hi", session_id="s"))
    assert result.text == "Hello" and result.cost

REPLY = b'''{"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}],
"usage": {"prompt_tokens": 9, "completion_tokens": 1}}'''
asyncio.run(main())
"""
DIALECTS_NOT_CALLED = ("anthropic_messages", "bedrock_converse", "gemini", "openai_responses")
NOT_FOR_A_PLAIN_CALL = {
    *(f"warmwire.adapters.codec.dialects.{name}" for name in DIALECTS_NOT_CALLED),
    "warmwire.adapters.catalog.download",
    "warmwire.adapters.codec.foreign",
    "warmwire.adapters.codec.vendors.anthropic",
    "warmwire.adapters.fakes",
    "warmwire.adapters.functions",
    "warmwire.adapters.observe",
    "warmwire.adapters.recording",
    "warmwire.adapters.simulator",
    "warmwire.adapters.stores.background",
    "warmwire.adapters.transport.on_aiohttp",
    "warmwire.cli",
    "warmwire.domain.history.storage",
    *("botocore", "genai_prices", "google.auth", "ijson", "jsonschema", "redis", "sqlite3"),
    *("typer", "urllib3"),
}


def modules_after(program):
    command = [sys.executable, "-c", f"{program}\nimport sys; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.long
def test_a_plain_first_call_loads_nothing_that_it_does_not_use():
    loaded = modules_after(FIRST_CALL)
    assert "warmwire.adapters.codec.dialects.openai_chat" in loaded
    assert loaded & NOT_FOR_A_PLAIN_CALL == set()


@pytest.mark.long
def test_building_a_request_loads_no_adapter():
    loaded = modules_after("import warmwire as ww; ww.Request([ww.User('Hi')])")
    assert loaded & {"warmwire.adapters", "pydantic", "dependency_injector", "httpx"} == set()


@pytest.mark.parametrize("name", ww.__all__)
@pytest.mark.long
def test_every_public_name_can_be_reached(name):
    assert name in dir(ww)
    assert getattr(ww, name) is not None


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("frozen", [True, False])
def test_a_late_import_leaves_the_garbage_collector_as_it_was(enabled, frozen):
    try:
        if not enabled:
            gc.disable()
        if frozen:
            gc.freeze()
        was_frozen = gc.get_freeze_count() > 0
        with pytest.raises(ModuleNotFoundError):
            load("warmwire.no_such_module")
        assert (gc.isenabled(), gc.get_freeze_count() > 0) == (enabled, was_frozen)
    finally:
        gc.enable()
        gc.unfreeze()
