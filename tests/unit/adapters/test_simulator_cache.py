import pytest

from tests.unit.adapters.test_simulator_support import (
    BREAK,
    HEADERS,
    LONG,
    MARK,
    MARK_1H,
    SCHEMA,
    assistant,
    chat,
    http,
    input_text,
    message,
    messages,
    post,
    responses,
    text,
    tool_result,
    tool_use,
    user,
)
from warmwire.adapters.simulator import SimulatedCache, SimulatedVendor
from warmwire.adapters.simulator.cache import PrefixCache
from warmwire.adapters.simulator.messages.read import read
from warmwire.adapters.simulator.models import Endpoint

MARKED = user(text(LONG, MARK))
TOOL = {"name": "run", "description": LONG, "input_schema": SCHEMA, **MARK}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
EXPLICIT = {"prompt_cache_options": {"mode": "explicit"}}


async def usage(*steps, cache=None):
    """(read, written) for each call. A number among the steps is a pause in seconds."""
    vendor, seen = SimulatedVendor(cache=cache), []
    for step in steps:
        if isinstance(step, int):
            vendor.clock.advance(step)
        else:
            seen.append((await post(vendor, step)).cache)
    return seen


async def test_a_marker_writes_once_and_the_next_turn_writes_only_what_is_new():
    longer = messages(user(LONG), assistant("OK"), user(text("More", MARK)))
    first, again, grown = await usage(messages(MARKED), messages(MARKED), longer)
    assert first[0] == 0 and first[1] > 1024
    assert again == (first[1], 0)
    assert grown[0] == first[1] and 0 < grown[1] < 10


async def test_nothing_is_read_or_written_without_a_marker():
    _, unmarked = await usage(messages(MARKED), messages(user(LONG)))
    assert unmarked == (0, 0)


async def test_a_top_level_marker_lands_on_the_last_block():
    first, second = await usage(messages(user(LONG), **MARK), messages(MARKED))
    assert second[0] == first[1] > 0


@pytest.mark.parametrize(
    ("model", "minimum"),
    [
        ("claude-opus-5", 512),
        ("claude-haiku-5-5", 512),
        ("claude-sonnet-5", 1024),
        ("claude-sonnet-4-5-20250929", 1024),
        ("claude-opus-4-8", 1024),
        ("claude-opus-4-7", 2048),
        ("claude-opus-4-6", 4096),
        ("claude-haiku-4-5", 4096),
    ],
)
async def test_each_model_has_its_own_minimum(model, minimum):
    sizes = (minimum - 2, minimum)
    calls = [messages(user("x" * int(size * 3.5)), model=model, **MARK) for size in sizes]
    assert await usage(*calls) == [(0, 0), (0, minimum)]


@pytest.mark.parametrize(
    ("call", "lifetime"),
    [
        (messages(MARKED), 300),
        (messages(user(text(LONG, MARK_1H))), 3600),
        (responses(user(LONG)), 1800),
        (responses(user(LONG), prompt_cache_options={"ttl": "12h"}), 43200),
        (chat(user(LONG)), 86400),
        (chat(user(LONG), model="gpt-4o", prompt_cache_retention="in_memory"), 300),
        (chat(user(text(LONG, MARK_1H)), model="anthropic/claude-sonnet-5"), 3600),
        (chat(user(text(LONG, MARK_1H)), model="qwen3.7-plus"), 300),
        (chat(MARKED, model="openai/gpt-5.6", **EXPLICIT), 1800),
    ],
)
async def test_an_entry_lives_for_its_lifetime_after_each_read(call, lifetime):
    seen = await usage(call, lifetime, call, lifetime, call, lifetime + 1, call)
    assert [tokens > 0 for tokens, _ in seen] == [False, True, True, False]


async def test_asking_for_an_hour_does_not_extend_an_entry_that_was_paid_for_five_minutes():
    long_lived = messages(user(text(LONG, MARK_1H)))
    first, second, third = await usage(messages(MARKED), long_lived, 301, long_lived)
    assert (second, third) == ((first[1], 0), first)


@pytest.mark.parametrize(("first", "kept"), [(MARK, False), (MARK_1H, True)])
async def test_a_tail_written_for_an_hour_lasts_only_as_long_as_the_prefix_under_it(first, kept):
    longer = messages(user(LONG), assistant("OK"), user(text("More", MARK_1H)))
    _, second, third = await usage(messages(user(text(LONG, first))), longer, 301, longer)
    assert third == ((sum(second), 0) if kept else (0, sum(second)))


async def test_writes_are_split_by_lifetime():
    call = messages(user(text("x" * 700, MARK)), system=[text("y" * 7000, MARK_1H)])
    answer = await post(SimulatedVendor(), call)
    assert answer.json["usage"]["cache_creation"] == {
        "ephemeral_1h_input_tokens": 2000,
        "ephemeral_5m_input_tokens": 200,
    }
    call = responses(user("y" * 7000), prompt_cache_options={"ttl": "12h"})
    details = (await post(SimulatedVendor(), call)).json["usage"]["input_tokens_details"]
    assert details["cache_write_tokens_details"] == {"ttl_30m_tokens": 0, "ttl_12h_tokens": 2000}


@pytest.mark.parametrize(("added", "found"), [(19, True), (20, False)])
async def test_a_marker_looks_at_twenty_blocks(added, found):
    later = messages(user(text(LONG), *[text("more")] * added), **MARK)
    _, (tokens, _) = await usage(messages(MARKED), later)
    assert bool(tokens) is found


@pytest.mark.parametrize(
    ("interleaved", "anchor", "found"), [(False, {}, True), (True, {}, False), (True, MARK, True)]
)
async def test_a_run_of_calls_or_results_counts_as_one_block(interleaved, anchor, found):
    ids = [f"c{number}" for number in range(30)]
    calls = [block for i in ids for block in [text("Next")] * interleaved + [tool_use(i)]]
    turns = user(text(LONG, anchor)), assistant(*calls), user(*map(tool_result, ids))
    _, (tokens, _) = await usage(messages(MARKED), messages(*turns, **MARK))
    assert bool(tokens) is found


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"model": "claude-opus-4-8"}, 0),
        ({"tools": [{**TOOL, "name": "walk"}]}, 0),
        ({"system": [text("Changed", MARK)]}, 1),
        ({"speed": "fast"}, 1),
        ({"tool_choice": {"type": "any"}}, 2),
        ({"thinking": {"type": "disabled"}}, 2),
        ({"output_config": {"effort": "low"}}, 2),
        ({"messages": [MARKED, assistant("OK"), user(IMAGE)]}, 2),
        ({"tool_choice": {"type": "auto"}, "max_tokens": 5}, 3),
    ],
)
async def test_a_change_loses_its_own_level_and_those_after_it(change, kept):
    tools, system = {"tools": [TOOL]}, {"system": [text(LONG, MARK)]}
    levels = [messages(**tools), messages(**tools, **system), messages(MARKED, **tools, **system)]
    sizes = [0] + [sum((await usage(level))[0]) for level in levels]
    _, (tokens, _) = await usage(levels[2], messages(MARKED, **(tools | system | change)))
    assert tokens == sizes[kept]


async def test_key_order_matters_inside_schemas_and_arguments_but_not_around_them():
    def call(schema=SCHEMA, arguments=None, order=list, result="done"):
        tool = dict(order({"name": "run", "input_schema": schema}.items()))
        use = tool_use("c", arguments or {"a": 1, "b": 2})
        turns = user(LONG), assistant(use), user(tool_result("c", result))
        return messages(*turns, tools=[tool], **MARK)

    first, same, schema, arguments = await usage(
        call(),
        call(order=reversed, result=[text("done")]),
        call(schema=dict(reversed(SCHEMA.items()))),
        call(arguments={"b": 2, "a": 1}),
    )
    assert (same[0], schema[0], arguments[0]) == (first[1], 0, 0)


async def test_hosts_do_not_share_a_cache():
    vendor = SimulatedVendor()
    await post(vendor, messages(MARKED))
    assert (await post(vendor, messages(MARKED), host="other.test")).cache[0] == 0


async def test_a_pre_warm_writes_the_cache_and_keeps_the_script():
    for warm, real in [
        (messages(MARKED, max_tokens=0), messages(MARKED)),
        (responses(user(LONG), prompt_cache_options={"prewarm": True}), responses(user(LONG))),
    ]:
        vendor = SimulatedVendor(["Scripted"])
        first, second = await post(vendor, warm), await post(vendor, real)
        assert first.json["usage"]["output_tokens"] == 0
        assert second.cache == (first.cache[1], 0) and b"Scripted" in second.data


async def test_the_implicit_breakpoint_is_found_however_far_back():
    later = responses(user(input_text(LONG)), *[user("more")] * 100)
    first, second = await usage(responses(user(LONG)), later)
    assert second[0] == first[1] > 0


@pytest.mark.parametrize(("newer", "found"), [(79, True), (80, False)])
async def test_reads_consider_the_last_eighty_breakpoints(newer, found):
    start, more = user(input_text(LONG, BREAK)), [user(input_text("more", BREAK))] * newer
    _, (tokens, _) = await usage(responses(start, **EXPLICIT), responses(start, *more, **EXPLICIT))
    assert bool(tokens) is found


@pytest.mark.parametrize(("options", "found"), [(EXPLICIT, True), ({}, False)])
async def test_the_implicit_breakpoint_takes_one_of_four_writes(options, found):
    marked = [user(input_text(value, BREAK)) for value in (LONG, "a", "b", "c")]
    calls = responses(*marked, user("Go"), **options), responses(marked[0], **options)
    _, (tokens, _) = await usage(*calls)
    assert bool(tokens) is found


async def test_explicit_mode_caches_nothing_without_a_breakpoint():
    assert await usage(*[responses(user(LONG), **EXPLICIT)] * 2) == [(0, 0)] * 2


@pytest.mark.parametrize(
    "change",
    [{"prompt_cache_key": "k"}, {"reasoning": {"effort": "low"}}, {"text": {"verbosity": "low"}}],
)
async def test_openai_settings_lose_the_cache(change):
    _, (tokens, _) = await usage(responses(user(LONG)), responses(user(LONG), **change))
    assert tokens == 0


@pytest.mark.parametrize(("model", "found"), [("gpt-5.6", True), ("gpt-6.2", False)])
async def test_newer_models_leave_instructions_uncached(model, found):
    _, (tokens, _) = await usage(*[responses(instructions=LONG, model=model)] * 2)
    assert bool(tokens) is found


@pytest.mark.parametrize(("model", "expected"), [("gpt-5.5", 1920), ("deepseek-v4-flash", 1984)])
async def test_automatic_caching_reads_the_common_prefix_rounded_down(model, expected):
    calls = [chat(message("system", "x" * 7000 + tail * 3000), model=model) for tail in "ab"]
    assert await usage(*calls) == [(0, None), (expected, None)]


async def test_claude_behind_a_chat_gateway_needs_markers():
    call = chat(user(LONG), model="anthropic/claude-sonnet-5")
    assert await usage(call, call) == [(0, 0)] * 2


@pytest.mark.parametrize(
    ("cache", "expected"),
    [
        (SimulatedCache(), (2000, 0)),
        (SimulatedCache(strip_markers=True), (0, 0)),
        (SimulatedCache(mode="off"), (0, 0)),
        (SimulatedCache(minimum=2001), (0, 0)),
        (SimulatedCache(lifetime=59), (0, 2000)),
        (SimulatedCache(mode="automatic", rounding=300), (1800, 0)),
    ],
)
async def test_the_rules_can_be_overridden(cache, expected):
    call = messages(user("x" * 7000), **MARK)
    assert (await usage(call, 60, call, cache=cache))[1] == expected


@pytest.mark.parametrize("bad", [{"mode": "sometimes"}, {"rounding": 0}, {"lifetime": -1}])
def test_a_senseless_override_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SimulatedCache(**bad)


def test_expired_entries_are_dropped():
    cache = PrefixCache(SimulatedCache())
    for minute in range(100):
        body = http(messages(user(f"{minute} {LONG}"), **MARK)).body
        visit = cache.visit("host", read(body, Endpoint(HEADERS)), minute * 60)
        cache.store(visit, minute * 60)
    assert len(cache) == 6
