import logging
from decimal import Decimal

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG, PNG, Tape, as_json
from warmwire import testing

EDITED = "Tuesday. " + LONG


async def test_a_miss_gives_the_place_the_text_and_the_money():
    async with agent() as a:
        assert [(await a.turn()).status for _ in range(2)] == ["first", "hit"]
        held = a.result.usage.cache_read_input_tokens + a.result.usage.cache_write_input_tokens
        assert (
            a.result.cache.hit_ratio
            == a.result.usage.cache_read_input_tokens / a.result.usage.input_tokens
        )
        report = await a.turn(system=LONG[:100] + "é" + LONG[101:])
        summary = await a.summary()
    assert (report.cause, report.path, report.offset, report.alarm) == (
        "changed",
        "system[0]",
        100,
        True,
    )
    assert "é" in report.after and report.before in LONG
    assert (report.lost_tokens, report.lost_cost) == (held, held * Decimal("2.3") / 10**6)
    assert (summary.calls, summary.misses, summary.lost) == (
        3,
        {"changed": 1},
        {"changed": report.lost_cost},
    )
    without_caching = (summary.usage.input_tokens * 2 + summary.usage.output_tokens * 10) / Decimal(
        10**6
    )
    assert summary.cost + summary.saved == without_caching


@pytest.mark.parametrize("debug", [False, True])
async def test_logs_hold_prompt_text_only_under_debug_cache(debug, caplog, capsys):
    caplog.set_level(logging.DEBUG, "warmwire")
    ports = {"transport": testing.SimulatedVendor(), "keys": testing.FakeKeyStore()}
    async with ww.connect(ww.Settings(debug_cache=debug), **ports) as client:
        provider = client.provider("anthropic/claude-sonnet-5")
        for system in (LONG, EDITED):
            await provider.execute(ww.Request("Hi", system=system, session_id="s"))
        await client.sessions.compacted("s")
        await provider.execute(ww.Request("Hi", system="B" + LONG, session_id="s"))
    misses = [record for record in caplog.records if "Cache miss" in record.message]
    assert [record.levelname for record in misses] == ["WARNING", "DEBUG"]
    assert "system[0]" in caplog.text and ("Tuesday" in caplog.text) == debug
    out, err = capsys.readouterr()
    assert out == "" and (f"system[0] {len(LONG)} bytes" in err) == debug


@pytest.mark.parametrize("changes", [{"session_id": None}, {"cache": "off"}, {"system": "Short."}])
async def test_what_cannot_be_judged_is_not(changes):
    async with agent() as a:
        assert [(await a.turn(**changes)).status for _ in range(2)] == ["unjudged"] * 2


async def test_stripped_markers_are_an_alarm_from_the_first_turn():
    async with agent(cache=testing.SimulatedCache(strip_markers=True)) as a:
        report = await a.turn()
        assert (await a.turn()).lost_tokens > 1000
    assert (report.cause, report.alarm) == ("stopped", True)


async def verdicts_for(spec, reads):
    def reply(read):
        details = {} if read is None else {"prompt_tokens_details": {"cached_tokens": read}}
        return as_json(
            {
                "choices": [{"message": {"content": "OK"}}],
                "usage": {"prompt_tokens": 2000, **details},
            }
        )

    async with testing.connect(transport=Tape(*map(reply, reads))) as client:
        request = ww.Request("Hi", session_id="s")
        reports = [(await client.provider(spec).execute(request)).cache for _ in reads]
    return [(report.cause or report.status) + "!" * report.alarm for report in reports]


async def test_a_best_effort_cache_alarms_only_when_it_worked_and_then_stopped():
    assert await verdicts_for("groq", [0, 1920, 0, 0, 0, 2000]) == [
        "first",
        "hit",
        "vendor",
        "vendor",
        "stopped!",
        "hit",
    ]
    assert await verdicts_for("groq", [0] * 5) == ["first", *["vendor"] * 4]
    assert await verdicts_for("groq", [None] * 2) == ["unjudged"] * 2
    assert await verdicts_for("alibaba", [2000, 500]) == ["first", "vendor!"]


@pytest.mark.parametrize(("wait", "cause"), [(60, "declared"), (61, "changed")])
async def test_a_journal_entry_explains_a_request_sent_within_a_minute(wait, cause):
    async with agent() as a:
        await a.turn()
        await a.client.sessions.record_invalidation("s", "memory", "reloaded")
        a.clock.advance(wait)
        # The retries alone take two minutes.
        a.vendor.script(*[testing.Fault("rate_limit", retry_after=60)] * 2)
        report = await a.turn(system=EDITED)
        assert report.cause == cause
        assert ("memory (reloaded)" in str(report)) == (cause == "declared")
        assert (await a.turn(system="Later. " + LONG)).cause == "changed"


async def test_the_journal_keeps_sixteen_entries():
    async with agent() as a:
        for number in range(20):
            await a.client.sessions.record_invalidation("s", "edit", str(number))
        assert [entry.detail for entry in (await a.summary()).journal] == [
            str(n) for n in range(4, 20)
        ]


async def test_compaction_excuses_one_rebuild_however_late_it_comes():
    async with agent() as a:
        await a.turn()
        await a.turn()
        await a.client.sessions.compacted("s")
        a.clock.advance(200)
        a.history = [ww.User("A summary")]
        assert (await a.turn()).cause == "declared"
        assert (await a.turn(system=EDITED)).cause == "changed"


async def test_a_changed_tool_set_is_journalled_and_excuses_nothing_later():
    async with agent() as a:
        await a.turn(tools=[])
        assert (await a.turn()).cause == "declared"
        assert [entry.detail for entry in (await a.summary()).journal] == ["tools[read]"]
        assert (await a.turn(system=EDITED)).cause == "changed"


async def test_a_first_image_is_named_as_the_reason():
    async with agent() as a:
        await a.turn()
        await a.turn()
        a.history.append(ww.User([PNG]))
        report = await a.turn()
    assert (report.status, report.path, report.alarm) == ("miss", "settings.images", False)


@pytest.mark.parametrize("spec", ["anthropic", "minimax/MiniMax-M2"])
@pytest.mark.parametrize(("cache", "gap"), [("short", 299), ("short", 301), ("long", 301)])
async def test_a_cold_cache_is_announced_before_the_send(spec, cache, gap):
    async with agent(spec) as a:
        await a.turn(cache=cache)
        a.clock.advance(gap)
        a.vendor.script(testing.Fault("quota"))
        with pytest.raises(ww.QuotaError):
            await a.turn(cache=cache)
    lasts_an_hour = (spec, cache) == ("anthropic", "long")
    assert len(a.events.of(ww.ColdCache)) == (gap > 300 and not lasts_an_hour)


async def test_a_failed_or_abandoned_call_moves_nothing():
    async with agent() as a:
        await a.turn()
        a.vendor.script(testing.Fault("invalid_request"))
        with pytest.raises(ww.InvalidRequestError):
            await a.turn(system=EDITED)
        async with a.provider.stream(a.request(system=EDITED)) as stream:
            await anext(stream)
        assert (await a.turn()).status == "hit"


async def test_overlapping_calls_raise_no_alarm_then_or_afterwards():
    async with agent() as a:
        await a.turn()
        async with a.provider.stream(a.request(system=EDITED)) as side_call:
            await anext(side_call)
            assert (await a.turn()).status == "unjudged"
            assert (await side_call.collect()).cache.status == "unjudged"
        assert [(await a.turn()).status for _ in range(2)] == ["first", "hit"]


async def test_the_forecast_says_what_will_be_read_or_what_moved():
    async with agent() as a:
        await a.turn()
        moved = (await a.provider.prepare(a.request(system=EDITED))).forecast
        intact = (await a.provider.prepare(a.request())).forecast
        await a.turn()
        assert intact.read_tokens == a.result.usage.cache_read_input_tokens
        assert (moved.cause, moved.path, moved.offset) == ("changed", "system[0]", 0)
        await a.client.sessions.forget("s")
        assert (await a.summary()).calls == 0


async def test_the_memory_store_drops_the_oldest_sessions():
    async with agent() as a:
        for number in range(10_100):
            await a.client.sessions.compacted(str(number))
        kept = [bool((await a.client.sessions.summary(name)).journal) for name in ("0", "10099")]
    assert kept == [False, True]


@pytest.mark.parametrize(
    ("gaps", "recommended"),
    [([10] * 6, "short"), ([1800] * 6, "long"), ([10] * 8 + [400], "keep_warm")],
)
async def test_advice_prices_the_real_gaps_as_each_strategy_would_be_billed(gaps, recommended):
    async def run(cache, warm=False):
        async with agent(keep_warm=warm) as a:
            await a.turn(cache=cache)
            for gap in gaps:
                await a.clock.sleep(gap)
                await a.turn(cache=cache)
            return await a.summary()

    billed = {
        "short": await run("short"),
        "long": await run("long"),
        "keep_warm": await run("short", True),
    }
    for summary in billed.values():
        assert summary.advice.recommended == recommended
        assert ("already in use" in str(summary.advice)) == (summary is billed[recommended])
        for name, actual in billed.items():
            assert float(getattr(summary.advice, name)) == pytest.approx(
                float(actual.cost), rel=0.04
            )


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (["10:00", "doc", "ask"], ["10:05", "doc", "ask"], "changed"),
        (["start", 1, "do it", 2, "go on", 3, "thanks"], ["start", 1, "go on"], "rewound"),
    ],
)
async def test_an_edit_is_told_from_a_step_back_by_what_outlives_it(before, after, cause):
    async with agent() as a:
        for turns in (before, after):
            a.history = [
                (ww.User if isinstance(t, str) else ww.Assistant)(f"{t} " * 99) for t in turns
            ]
            report = await a.turn()
    assert report.cause == cause


async def test_compaction_waits_for_its_rebuild_and_is_no_reserved_word():
    async with agent() as a:
        await a.turn()
        await a.client.sessions.compacted("s")
        assert (await a.turn()).status == "hit"
        a.history = [ww.User("A summary")]
        assert (await a.turn()).cause == "declared"
        await a.client.sessions.record_invalidation("s", "compaction", "by hand")
        assert (await a.turn(system=EDITED)).cause == "declared"


async def test_a_stream_that_was_left_early_still_renewed_the_entry():
    async with agent() as a:
        await a.turn()
        a.clock.advance(200)
        async with a.provider.stream(a.request()) as stream:
            await anext(stream)
        a.clock.advance(200)
        assert (await a.turn()).status == "hit"
    assert not a.events.of(ww.ColdCache)


async def test_advice_does_not_recommend_refreshes_that_would_think_at_length():
    async with agent("alibaba") as a:
        for _ in range(3):
            await a.turn(reasoning="high")
            a.clock.advance(600)
        assert (await a.summary()).advice.recommended == "short"


async def test_asking_for_a_longer_lifetime_does_not_extend_an_entry_that_is_only_read():
    async with agent() as a:
        await a.provider.execute(a.request())
        await a.provider.execute(a.request(cache="long"))
        await a.clock.sleep(600)
        report = (await a.provider.execute(a.request(cache="long"))).cache
    assert (report.cause, report.alarm) == ("expired", False)


async def test_a_first_image_is_named_as_the_reason_for_the_rewrite():
    async with agent() as a:
        await a.turn()
        a.history.append(ww.User([PNG]))
        assert "first image" in str(await a.turn())


def priced_without_cache(vendor):
    return {vendor: {"models": {"m": {"prices": {"input": 1, "output": 0}}}}}


async def test_a_vendors_multiples_stand_in_for_missing_cache_prices():
    async with agent("alibaba/m", vendors=priced_without_cache("alibaba")) as a:
        write, read = [await a.provider.execute(a.request()) for _ in range(2)]
    plain = write.usage.input_tokens / 1e6
    assert float(write.cost) == pytest.approx(plain * 1.25, rel=0.05)
    assert float(read.cost) == pytest.approx(plain * 0.1, rel=0.05)


async def test_with_no_price_for_a_read_a_miss_is_not_called_free():
    async with agent("minimax/m", vendors=priced_without_cache("minimax")) as a:
        await a.turn()
        async with a.provider.keep_warm(a.sent, budget=1) as warm:
            assert warm.stopped.cause == "unable"
        report = await a.turn(system="New. " * 2000)
    assert report.lost_tokens and report.lost_cost is None and a.result.cost


async def test_a_rewind_does_not_inherit_the_lifetime_of_a_later_entry():
    async with agent() as a:
        await a.turn()
        first = a.sent
        await a.turn(cache="long")
        await a.provider.execute(first)
        await a.clock.sleep(600)
        report = (await a.provider.execute(first)).cache
    assert (report.cause, report.alarm) == ("expired", False)


async def test_with_no_price_for_a_read_the_summary_claims_no_saving():
    async with agent("minimax/m", vendors=priced_without_cache("minimax")) as a:
        await a.turn()
        await a.turn()
        summary = await a.summary()
    assert summary.hit_ratio and summary.saved is None
    assert "spent" in str(summary) and "saved" not in str(summary)


async def test_plain_numbers_serve_as_prices():
    catalog = testing.FakeCatalog(
        {"alibaba/m": ww.ModelFacts(prices=ww.Prices(input=0.5, output=3))}
    )
    async with testing.connect(catalog=catalog) as client:
        assert (await client.provider("alibaba/m").execute(ww.Request("Hi"))).cost > 0


@pytest.mark.parametrize("field", ["read_multiplier", "lifetime"])
@pytest.mark.parametrize("value", [-1, float("nan"), float("inf")])
async def test_a_cache_rule_out_of_range_is_named(field, value):
    with pytest.raises(ww.ConfigError, match=f"vendors.anthropic: {field}"):
        async with agent(vendors={"anthropic": {"cache": {field: value}}}) as a:
            await a.turn()
