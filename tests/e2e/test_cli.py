import asyncio
import json
import os
import re
import signal
from dataclasses import replace

import pytest

import warmwire as ww
from tests import logs
from tests.command import finish, start, warmwire
from tests.marks import quick_first
from tests.server import relay_to, serving
from tests.traffic import LONG, Tape, as_json, stream_of
from warmwire import testing


async def test_the_demo_points_at_the_timestamp_and_prices_the_difference():
    run = await warmwire("demo")
    assert run.returncode == 0 and "SIMULATED" in run.stdout
    assert run.stdout.count("miss changed system[0]") == 1 and "Time: " in run.stdout
    with_cache, without = map(float, re.findall(r"\$([\d.]+) with", run.stdout))
    assert with_cache < without


@pytest.mark.long
async def test_chat_sends_what_it_is_given_and_prints_text_as_text(tmp_path):
    vendor = testing.SimulatedVendor(["[bold]Hi\x1b]0;x\x07\x9b[/bold]"])
    (tmp_path / "a.png").write_bytes(b"png")
    (tmp_path / "keys").write_bytes(b'\xef\xbb\xbfexport ANTHROPIC_API_KEY="from-file"\r\n')
    async with serving(relay_to(vendor)) as server:
        run = await warmwire(
            *("chat", "Sum up", "-m", "anthropic/claude-sonnet-5", "--base-url", server.url),
            *("--system", "Be brief", "--reasoning", "low", "--image", tmp_path / "a.png"),
            *("--env-file", tmp_path / "keys"),
            piped=b"the notes\n",
        )
    assert run.stdout == "[bold]Hi\ufffd]0;x\ufffd\ufffd[/bold]\n"
    assert re.fullmatch(
        r"\[anthropic/claude-sonnet-5 \| .* tokens in.*0% cached \| \$.*\]\n", run.stderr
    )
    (request,) = vendor.requests
    assert request.headers["x-api-key"] == "from-file"
    assert all(
        text in request.body for text in (b"Sum up\\n\\nthe notes", b"Be brief", b'"low"', b"cG5n")
    )


@pytest.mark.long
async def test_chat_holds_a_conversation_on_a_terminal():
    vendor = testing.SimulatedVendor(["One", "Two"])
    keyboard, terminal = os.openpty()
    async with serving(relay_to(vendor)) as server:
        process = await start("-m", "warmwire", "chat", "--base-url", server.url, stdin=terminal)
        os.write(keyboard, b"first\n\nsecond\n\x04")
        run = await finish(process)
    os.close(keyboard), os.close(terminal)
    assert (run.returncode, run.stdout) == (0, "One\nTwo\n")
    assert [m["content"] for m in json.loads(vendor.requests[1].body)["messages"]] == [
        "first",
        "One",
        "second",
    ]


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and would pass that on to the command."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.long
async def test_ctrl_c_in_a_stream_exits_cleanly(interruptible):
    async def handler(peer):
        await peer.start()
        await peer.send(stream_of("deepseek", "Hello")[:-10])
        await peer.hang()

    async with serving(handler) as server:
        process = await start("-m", "warmwire", "chat", "Hi", "--base-url", server.url)
        process.stdin.close()
        await process.stdout.readexactly(5)
        process.send_signal(signal.SIGINT)
        run = await finish(process)
    assert (run.returncode, run.stderr.strip()) == (130, "")


@pytest.mark.long
async def test_chat_replays_what_it_recorded(tmp_path):
    async with serving(relay_to(testing.SimulatedVendor(["Hello there"]))) as server:
        chat = ("chat", "Hi", "--base-url", server.url, "--json")
        recorded = await warmwire(*chat, "--record", tmp_path / "r.json")
    replayed = await warmwire(*chat, "--replay", tmp_path / "r.json")
    assert replayed.stdout == recorded.stdout
    assert json.loads(replayed.stdout)["text"] == "Hello there"


@pytest.mark.parametrize(
    ("arguments", "named"),
    quick_first(
        [
            (["chat", "Hi", "-m", "openai/gpt-5.5"], "OPENAI_API_KEY"),
            (["chat", "Hi", "--reasoning", "hard"], "reasoning must be"),
            (["chat", "Hi", "--env-file", "absent"], "absent cannot be read"),
            (["chat", "--colour"], "--colour"),
            (["explain", __file__], "not a readable recording"),
        ]
    ),
)
@pytest.mark.long
async def test_an_error_is_one_line_and_a_non_zero_exit(arguments, named):
    run = await warmwire(*arguments)
    assert run.returncode and named in run.stderr and run.stderr.count("\n") == 1


@pytest.mark.long
async def test_a_vendors_refusal_shows_its_status():
    async with serving(relay_to(testing.SimulatedVendor())) as server:
        run = await warmwire(
            "chat", "Hi", "-m", "llamacpp/m", "--base-url", server.url, "--dialect", "gemini"
        )
    assert run.returncode == 1 and run.stderr.endswith("(HTTP 404)\n")


@pytest.mark.long
async def test_a_misspelt_setting_in_an_env_file_is_named(tmp_path):
    (tmp_path / "env").write_text("WARMWIRE_MODLE=openai")
    run = await warmwire("providers", "--env-file", tmp_path / "env")
    assert run.returncode and "did you mean WARMWIRE_MODEL" in run.stderr


@pytest.mark.long
async def test_listings_say_where_a_key_is_from_and_what_a_model_costs():
    run = await warmwire("providers", "--json", env={"ZHIPU_API_KEY": "very-secret"})
    sources = {vendor["id"]: vendor["key_source"] for vendor in json.loads(run.stdout)}
    assert (sources["zai"], sources["openai"]) == ("ZHIPU_API_KEY", None)
    assert "very-secret" not in run.stdout
    found = {
        m["model"]: m for m in json.loads((await warmwire("models", "GPT-5", "--json")).stdout)
    }
    assert all("gpt-5" in name for name in found)
    assert found["openai/gpt-5.5"]["prices"]["input"] == "5"
    assert re.search(
        r"deepseek-v4-flash +1,000,000 +384,000 +no +0.15", (await warmwire("models")).stdout
    )
    assert re.fullmatch(r"warmwire \d.*\n", (await warmwire("--version")).stdout)


@pytest.fixture
async def recording(tmp_path):
    """A file with every sort of turn, and what the live verdicts said."""
    path, clock = tmp_path / "r.json", testing.FakeClock()
    vendor = testing.SimulatedVendor(
        [testing.Fault("overloaded"), "Several words. " * 20], clock=clock
    )
    request = ww.Request("Hi", system=LONG, session_id="s")
    async with testing.connect(transport=vendor, record=path) as client:
        provider = client.provider()
        await provider.stream(request).collect()
        async with provider.keep_warm(request, budget=1):
            await clock.sleep(400)
        await provider.execute(request)
        await provider.execute(replace(request, system="New. " + LONG))
        await client.sessions.record_invalidation("s", "undo", "")
        await provider.execute(request := replace(request, system="Other. " + LONG))
        clock.advance(900)
        await provider.execute(request)
        return path, await client.sessions.summary("s")


async def test_a_refresh_that_ends_in_a_cut_call_counts_live_and_in_explain(tmp_path):
    def reply(block, stop, **cached):
        usage = {"input_tokens": 1, "output_tokens": 1, **cached}
        return as_json({"content": [block], "stop_reason": stop, "usage": usage})

    call = {"type": "tool_use", "id": "t1", "name": "read", "input": {}}
    vendor = Tape(
        reply({"type": "text", "text": "Hi"}, "end_turn", cache_creation_input_tokens=5000),
        reply(call, "max_tokens", cache_read_input_tokens=5000),
    )
    path, clock = tmp_path / "r.json", testing.FakeClock()
    request = ww.Request("Hi", system=LONG, session_id="s")
    async with testing.connect(transport=vendor, clock=clock, record=path) as client:
        await client.provider().execute(request)
        async with client.provider().keep_warm(request, budget=1) as warm:
            await clock.sleep(400)
        live = await client.sessions.summary("s")
    assert (warm.refreshes, warm.stopped) == (1, None)
    report = await asyncio.to_thread(logs.report, path)
    assert [turn.get("error") for turn in report["turns"]] == [None, None]
    assert str(live) in await asyncio.to_thread(logs.shown, path)


async def test_explain_reaches_the_verdicts_and_the_advice_of_the_live_run(recording):
    path, live = recording
    report = await asyncio.to_thread(logs.report, path)
    verdicts = [
        t.get("error") or (t["cache"] and (t["cache"]["cause"] or t["cache"]["status"]))
        for t in report["turns"]
    ]
    assert verdicts == ["overloaded", "first", None, "hit", "changed", "declared", "expired"]
    shown = await asyncio.to_thread(logs.shown, path)
    assert all(
        text in shown for text in (str(live), str(live.advice), "system[0] changed at offset 0")
    )


@pytest.mark.long
async def test_explain_reads_a_pipe(recording):
    path, live = recording
    assert str(live) in (await warmwire("explain", "/dev/stdin", piped=path.read_bytes())).stdout


@pytest.mark.long
async def test_bench_reports_cpu_for_each_turn_and_chunk(recording):
    report = json.loads((await warmwire("bench", recording[0], "--json", "--rounds", "2")).stdout)
    assert report["turns"] == 6 and report["chunks"] > 3
    assert report.keys() >= {"cpu_us_per_turn", "cpu_us_per_chunk"}


@pytest.mark.long
async def test_check_prints_what_was_mended_as_settings():
    vendor = testing.SimulatedVendor(models=[testing.SimulatedModel(refuses=["cache_key"])])
    async with serving(relay_to(vendor)) as server:
        options = ("--base-url", server.url, "--yes")
        run = await warmwire("check", "openai", *options, env={"OPENAI_API_KEY": "key"})
    assert '\nvendors.openai.models."gpt-5.5".quirks.session_field = ""\n' in run.stdout


@pytest.mark.long
async def test_check_fails_when_a_new_tool_loses_the_cache():
    vendor = testing.SimulatedVendor()
    relay = relay_to(vendor)

    async def forgetful(peer):
        if b"tool_reference" in peer.body:
            vendor.clock.advance(3600)
        await relay(peer)

    async with serving(forgetful) as server:
        options = ("--base-url", server.url, "--yes")
        run = await warmwire("check", "anthropic", *options, env={"ANTHROPIC_API_KEY": "key"})
    assert run.returncode == 1 and "FAIL  read across a ToolChange" in run.stdout


@pytest.mark.parametrize(
    ("vendor_id", "stripped"),
    quick_first(
        [("anthropic", False), ("openai", False), ("deepseek", False), ("anthropic", True)]
    ),
)
@pytest.mark.long
async def test_check_states_its_price_first_and_fails_on_a_dead_cache(vendor_id, stripped):
    vendor = testing.SimulatedVendor(cache=testing.SimulatedCache(strip_markers=stripped))
    env = {f"{vendor_id.upper()}_API_KEY": "key"}
    async with serving(relay_to(vendor)) as server:
        if stripped:
            unasked = await warmwire("check", vendor_id, "--base-url", server.url, env=env)
            assert "at most about $0." in unasked.stdout and not vendor.requests
        run = await warmwire("check", vendor_id, "--base-url", server.url, "--yes", env=env)
    passed = 4 if stripped else {"anthropic": 8, "openai": 8, "deepseek": 6}[vendor_id]
    assert (run.returncode, run.stdout.count("ok  ")) == (stripped, passed), run.stdout
    assert ("FAIL  cache hit" in run.stdout) == stripped
    limit, spent = map(float, re.findall(r"(?:about|Spent:) \$([\d.]+)", run.stdout))
    assert spent <= limit
