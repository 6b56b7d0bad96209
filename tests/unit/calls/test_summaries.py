"""`provider.compact`, and what is sent once its summary has been appended."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warmwire as ww
from tests.agent import agent
from tests.traffic import BASH, LONG, READ, VENDORS, Canned, Tape, body_of, stream_of
from warmwire import convert, sync, testing
from warmwire.domain.history.cutting import cut_for
from warmwire.testing import Fault

SPECS = ["anthropic/claude-sonnet-5", "anthropic/claude-opus-5-5", "openai/gpt-5.6", "deepseek"]


def loop(turns):
    history = [ww.User("The task.")]
    for n in range(turns):
        call = ww.ToolCall(f"c{n}", "read", {"path": f"file{n}"})
        history += [ww.Assistant([call]), ww.ToolResult(call.id, f"Result {n}. " * 300)]
    return history


async def work(a, turns, **options):
    """Turns of a tool loop with signed thinking. Gives each one's verdict."""
    verdicts = []
    for _ in range(turns):
        call = ww.ToolCall(f"c{len(a.history)}", "read", {})
        a.vendor.script([ww.Thinking("Hm."), call])
        result = await a.provider.execute(a.request(**options))
        (call,) = result.tool_calls
        a.history += [result.message, ww.ToolResult(call.id, f"Result {len(a.history)}. " * 300)]
        verdicts.append(result.cache.cause or result.cache.status)
    return verdicts


async def summarise(a, text="What was done.", *, keep=2000, **options):
    a.vendor.script(text)
    a.history.append(await a.provider.compact(a.request(**options), keep=keep))


@pytest.mark.parametrize("spec", SPECS)
async def test_a_summary_reads_the_cache_and_the_work_goes_on_with_no_alarm(spec):
    async with agent(spec) as a:
        await work(a, 8, reasoning="high")
        for text in ("First summary.", "Second summary."):
            before, whole = await a.summary(), list(a.history)
            await summarise(a, text, reasoning="high")
            asked = a.events.of(ww.CallFinished)[-1]
            assert asked.usage.cache_read_input_tokens > 0.8 * asked.usage.input_tokens
            assert (await a.summary()).usage == before.usage + asked.usage
            assert a.history[:-1] == whole
            assert await work(a, 6, reasoning="high") == ["declared", *["hit"] * 5]
        sent = a.vendor.requests[-1].body.decode()
        assert not any(miss.report.alarm for miss in a.events.of(ww.CacheMiss))
        assert not a.events.of(ww.Retrying)
    assert "Second summary." in sent and "First summary." not in sent and "Start" not in sent


@pytest.mark.parametrize("vendor", VENDORS)
async def test_every_dialect_sends_the_summary_and_the_kept_turns_with_what_was_in_force(vendor):
    history = loop(6)
    history[3:3] = [ww.System("Never delete."), ww.ToolChange(add=[BASH])]
    async with testing.connect(transport=Tape(Canned(stream_of(vendor, "In short.")))) as client:
        summary = await client.provider(vendor).compact(
            ww.Request(history, tools=[READ]), keep=2000
        )
    sent = json.dumps(await body_of(vendor, [*history, summary], tools=[READ]))
    assert [n for n in range(6) if f"Result {n}." in sent] == [4, 5]
    assert [n for n in range(6) if f"file{n}" in sent] == [4, 5]
    assert all(text in sent for text in ("In short.", "Never delete.", "Run a command."))


async def test_nothing_is_sent_below_the_threshold_or_with_nothing_old_enough():
    async with agent() as a:
        a.history = loop(3)
        assert await a.provider.compact(a.request(), above=100_000, keep=0) is None
        assert await a.provider.compact(a.request(), keep=20_000) is None
        with pytest.raises(ValueError, match="0 or more"):
            await a.provider.compact(a.request(), keep=-1)
        assert not a.vendor.requests


@pytest.mark.parametrize(
    "reply",
    [
        stream_of("anthropic", "Cut sho", at_limit=True),
        stream_of("anthropic", " "),
        stream_of("anthropic", "Let me look.", args=["{}"]),
        stream_of("anthropic", "No.").replace(b"end_turn", b"refusal"),
    ],
    ids=["cut", "empty", "call", "refused"],
)
async def test_a_bad_reply_is_never_a_summary_and_is_still_paid_for(reply):
    request = ww.Request(loop(4), tools=[READ], session_id="s")
    async with testing.connect(transport=Tape(Canned(reply))) as client:
        with pytest.raises(ww.InvalidOutputError, match="no summary"):
            await client.provider("anthropic").compact(request, keep=0)
        assert (await client.sessions.summary("s")).cost > 0


async def test_a_fallback_writes_the_summary_and_the_first_vendor_takes_it():
    async with agent() as a:
        await work(a, 5)
        a.vendor.script(Fault("quota"), "From the fallback.")
        backed = a.client.provider(SPECS[0], fallback=["openai"])
        a.history.append(await backed.compact(a.request(), keep=2000))
        assert await work(a, 2) == ["declared", "hit"]
        assert b"From the fallback." in a.vendor.requests[-1].body


class SmallWindow(testing.SimulatedVendor):
    def send(self, request):
        if len(request.body) < 30_000:
            return super().send(request)
        return testing.SimulatedVendor([Fault("context_overflow")]).send(request)


@pytest.mark.parametrize("window_is_known", [True, False])
async def test_a_history_past_the_window_is_summarised_in_pieces(window_is_known):
    facts = {"context_window": 8000} if window_is_known else {}
    declared = {"anthropic": {"models": {"small": facts | {"output_limit": 1000}}}}
    vendor, history = SmallWindow(), loop(30)
    async with testing.connect(ww.Settings(vendors=declared), transport=vendor) as client:
        provider = client.provider("anthropic/small")
        summary = await provider.compact(ww.Request(history, tools=[READ]), keep=2000)
        shown = b"".join(request.body for request in vendor.requests)
        assert (await provider.execute(ww.Request([*history, summary], tools=[READ]))).text
    assert all(f"Result {n}.".encode() in shown for n in range(summary.covers // 2))


async def test_keep_warm_follows_the_new_prefix():
    async with agent(keep_warm=True) as a:
        await work(a, 6)
        await summarise(a)
        await work(a, 1)
        sent = len(a.vendor.requests)
        await a.clock.sleep(400)
        refreshes = a.vendor.requests[sent:]
        assert refreshes and all(b"What was done." in request.body for request in refreshes)
        assert await work(a, 1) == ["hit"]


async def test_an_edit_of_the_system_prompt_beside_a_summary_still_raises_the_alarm():
    async with agent() as a:
        await work(a, 6)
        await summarise(a)
        assert await work(a, 1, system="It is noon. " + LONG) == ["changed"]


async def test_a_summarised_history_is_saved_loaded_and_converted():
    async with agent() as a:
        a.history = loop(6)
        await summarise(a)
    assert ww.load_messages(ww.dump_messages(a.history)) == a.history
    for export in (convert.to_anthropic, convert.to_openai):
        first, *rest = export(a.history)
        assert first["role"] == "user" and "What was done." in json.dumps(first)
        assert [n for n in range(6) if f"Result {n}." in json.dumps(rest)] == [4, 5]


async def test_a_summary_still_covers_its_turns_when_the_start_of_the_history_is_trimmed():
    async with agent() as a:
        a.history = loop(6)
        await summarise(a)
    whole = await body_of("anthropic", a.history, tools=[READ])
    assert await body_of("anthropic", a.history[3:], tools=[READ]) == whole


async def test_a_warm_memo_gives_the_bytes_of_a_cold_one():
    async with agent(SPECS[1]) as a:
        for _ in range(2):
            await work(a, 5, reasoning="high")
            await summarise(a, reasoning="high")
            await work(a, 3, reasoning="high")
            warm = await a.provider.prepare(request := a.request(reasoning="high"))
            async with testing.connect() as other:
                assert (await other.provider(SPECS[1]).prepare(request)).body == warm.body


async def test_the_callers_output_schema_limit_and_stops_do_not_shape_a_summary():
    request = ww.Request(
        loop(4), tools=[READ], tool_choice="required", max_tokens=50, stop="\n", session_id="s"
    )
    tape = Tape(Canned(stream_of("anthropic", "In short.")))
    async with testing.connect(transport=tape) as client:
        provider = client.provider("anthropic")
        await provider.compact(request, keep=0, instructions="List the files.")
        await provider.compact(replace(request, output_schema={"type": "object"}), keep=0)
    assert "List the files." in json.dumps(tape.bodies[0]["messages"][-1])
    for body in tape.bodies:
        assert body["max_tokens"] > 8000
        assert body.keys().isdisjoint({"tool_choice", "stop_sequences", "output_config"})


def test_the_sync_client_and_the_fake_provider_summarise():
    with sync.connect(
        transport=testing.SimulatedVendor(["Done."]), keys=testing.FakeKeyStore()
    ) as c:
        c.registry.register(testing.FakeProvider(["Faked."]))
        request = ww.Request(loop(3), tools=[READ])
        texts = [c.provider(spec).compact(request, keep=0).text for spec in ("anthropic", "fake")]
    assert texts == ["Done.", "Faked."]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8), st.integers(0, 400), st.booleans())
def test_no_cut_parts_a_call_from_its_result(calls_by_turn, keep, last_is_open):
    history = [ww.User("Go.")]
    for turn, count in enumerate(calls_by_turn):
        calls = [ww.ToolCall(f"c{turn}-{n}", "read", {}) for n in range(count)]
        results = [ww.ToolResult(call.id, "x" * 99) for call in calls]
        history += [
            ww.Assistant(calls or "Done."),
            ww.System("Noon."),
            *(results or [ww.User("On.")]),
        ]
    history = history[:-1] if last_is_open else history
    before = history[: cut_for(history, keep) or 0]
    called = {
        p.id for m in before if isinstance(m, ww.Assistant) for p in m.content if hasattr(p, "id")
    }
    assert called == {m.call_id for m in before if isinstance(m, ww.ToolResult)}


@pytest.mark.parametrize("first", [SPECS[1], SPECS[2]])
async def test_a_session_that_is_warm_on_its_fallback_is_summarised_from_that_cache(first):
    async with agent(first) as a:
        a.provider = a.client.provider(first, fallback=[SPECS[0]])
        await work(a, 2)
        a.vendor.script(*[Fault("server")] * 3)
        for _ in range(8):
            await work(a, 1)
            await a.clock.sleep(200)
        await summarise(a)
    asked = a.events.of(ww.CallFinished)[-1]
    assert asked.model == "claude-sonnet-5" and asked.cache.status == "hit"


@pytest.mark.parametrize(("pause", "options"), [(900, {}), (0, {"tool_choice": "required"})])
async def test_a_summary_that_cannot_read_the_cache_does_not_write_the_history(pause, options):
    async with agent() as a:
        await work(a, 6, **options)
        await a.clock.sleep(pause)
        await summarise(a, **options)
    usage = a.events.of(ww.CallFinished)[-1].usage
    assert usage.cache_write_input_tokens < 2000 and usage.non_cached_input_tokens > 5000


async def test_a_threshold_that_is_too_low_does_not_summarise_every_turn():
    async with agent() as a:
        a.options["system"] = LONG * 10
        for turn in range(20):
            a.history += [ww.Assistant("OK."), ww.User(f"Result {turn}. " * 300)]
            if summary := await a.provider.compact(a.request(), above=20_000, keep=5000):
                a.history.append(summary)
    assert 1 < sum(isinstance(message, ww.Summary) for message in a.history) <= 3


async def test_blanking_the_results_that_a_summary_covers_changes_nothing_that_is_sent():
    async with agent() as a:
        a.history = loop(6)
        await summarise(a)
    covers = a.history[-1].covers
    blanked = [
        ww.ToolResult(m.call_id, "gone") if i < covers and isinstance(m, ww.ToolResult) else m
        for i, m in enumerate(a.history)
    ]
    assert await body_of("openai", blanked) == await body_of("openai", a.history)
