"""Ways to break a prefix, each with its cause and place; and healthy traffic, which is silent."""

import random
from dataclasses import replace

import pytest

import warmwire as ww
from tests.marks import quick_first
from tests.traffic import PNG, Tape, as_json
from warmwire import testing

HOUR = 3600


def prose(rng, words=300):
    return " ".join(rng.choices(["alpha", "beta", "gamma", "delta", "omega"], k=words))


def schema(*names):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}}


def conversation(rng):
    def call(number):
        return ww.ToolCall(f"t{number}", "bash", {"cmd": prose(rng, 3), "cwd": "."})

    return ww.Request(
        [
            ww.User([prose(rng), PNG]),
            ww.Assistant([prose(rng), call(1), call(2)]),
            ww.ToolResult("t1", prose(rng)),
            ww.ToolResult("t2", prose(rng)),
            ww.Assistant(prose(rng)),
            ww.User(prose(rng)),
            ww.Assistant(prose(rng)),
            ww.User(prose(rng)),
        ],
        system=[prose(rng, 900), ww.SystemBlock(prose(rng))],
        tools=[
            ww.Tool("bash", prose(rng), schema("cmd", "cwd")),
            ww.Tool("read", "Read.", schema("path")),
        ],
        session_id="s",
    )


NEXT = [ww.Assistant("Fine."), ww.User("Go on.")]


def edit(index, change):
    def apply(request):
        messages = list(request.messages)
        messages[index] = change(messages[index])
        return {"messages": messages + NEXT}

    return apply


def pick(*indexes, then=NEXT):
    return lambda request: {"messages": [request.messages[i] for i in indexes] + then}


def first_tool(**changes):
    return lambda request: {"tools": [replace(request.tools[0], **changes), request.tools[1]]}


def call_args(change):
    def apply(message):
        text, call, other = message.content
        return ww.Assistant([text, replace(call, args=change(call.args)), other])

    return edit(1, apply)


GREP = ww.Tool("grep", "Search.", schema("pattern"))
BREAKS = {
    "user text edited": (edit(5, lambda m: ww.User(m.content + "!")), "changed", "messages[5]"),
    "same length": (edit(5, lambda m: ww.User("X" + m.content[1:])), "changed", "messages[5]"),
    "reply edited": (edit(4, lambda m: ww.Assistant(m.content[:50])), "changed", "messages[4]"),
    "speaker changed": (edit(4, lambda m: ww.User(m.content)), "changed", "messages[4]"),
    "result trimmed": (edit(3, lambda m: ww.ToolResult("t2", "[cut]")), "changed", "messages[3]"),
    "result failed": (edit(2, lambda m: replace(m, is_error=True)), "changed", "messages[2]"),
    "reminder removed": (edit(7, lambda m: ww.User(m.content[9:])), "changed", "messages[7]"),
    "argument edited": (call_args(lambda a: a | {"cwd": "/"}), "changed", "messages[1]"),
    "arguments reordered": (
        call_args(lambda a: dict(reversed(a.items()))),
        "changed",
        "messages[1]",
    ),
    "image removed": (edit(0, lambda m: ww.User(m.content[:1])), "changed", "messages[0]"),
    "image swapped": (
        edit(0, lambda m: ww.User([m.content[0], ww.Image(b"x", "image/png")])),
        "changed",
        "messages[0]",
    ),
    "turns reordered": (pick(0, 1, 2, 3, 6, 7, 4, 5), "changed", "messages[4]"),
    "turn dropped": (pick(0, 1, 2, 3, 6, 7), "changed", "messages[4]"),
    "middle dropped": (pick(0, 1, 2, 3, 4, 7, then=[]), "changed", "messages[5]"),
    "window slid": (pick(5, 6, 7), "changed", "messages[0]"),
    "message inserted": (pick(0, 5, 1, 2, 3, 4, 5, 6, 7), "changed", "messages[1]"),
    "silent compaction": (pick(then=[ww.User("A summary.")]), "changed", "messages[0]"),
    "tool text": (first_tool(description="Now 12:00."), "changed", "tools[bash].description"),
    "schema keys": (
        first_tool(parameters=schema("cwd", "cmd")),
        "changed",
        "tools[bash].parameters",
    ),
    "system text": (
        lambda r: {"system": ["Now. " + r.system[0], r.system[1]]},
        "changed",
        "system[0]",
    ),
    "later system text": (lambda r: {"system": [r.system[0], "Other."]}, "changed", "system[1]"),
    "system added": (lambda r: {"system": [*r.system, "More."]}, "changed", "system[2]"),
    "system dropped": (lambda r: {"system": r.system[:1]}, "changed", "system[1]"),
    "effort": (lambda r: {"reasoning": "high"}, "changed", "settings.reasoning"),
    "tool added": (lambda r: {"tools": [*r.tools, GREP]}, "declared", "tools[grep]"),
    "tool removed": (lambda r: {"tools": r.tools[:1]}, "declared", "tools[read]"),
    "tool added and system edited": (
        lambda r: {"tools": [*r.tools, GREP], "system": [r.system[0], "Other."]},
        "changed",
        "system[1]",
    ),
    "rewound": (pick(0, 1, 2, 3, 4, 5, then=[]), "rewound", "messages[5]"),
    "last turn replaced": (pick(*range(7), then=[ww.User("No.")]), "rewound", "messages[7]"),
    "branched": (pick(*range(5), then=[ww.User("No.")]), "rewound", "messages[5]"),
}


async def verdict_after(spec, change, seed, *, pause=1, transport=None):
    request, clock = conversation(random.Random(seed)), testing.FakeClock()
    models = {"gpt-5.6": {"supports_images": True}}
    settings = ww.Settings(vendors={"openai": {"models": models}})
    async with testing.connect(settings, clock=clock, transport=transport) as client:
        provider = client.provider(spec)
        assert (await provider.execute(request)).cache.status == "first"
        clock.advance(pause)
        return (await provider.execute(replace(request, **change(request)))).cache


def gemini_usage(read):
    usage = {"promptTokenCount": 9000, "cachedContentTokenCount": read}
    return as_json({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage})


def bedrock_usage(read):
    usage = {"inputTokens": 3, "cacheReadInputTokens": read, "cacheWriteInputTokens": 9000}
    return as_json({"output": {"message": {"content": []}}, "usage": usage})


@pytest.mark.parametrize(
    "spec",
    quick_first(["anthropic", "openai", "openai/gpt-5.6", "openrouter", "gemini", "bedrock"], 2),
)
@pytest.mark.parametrize("name", BREAKS)
async def test_each_break_gets_its_cause_and_its_place(spec, name):
    change, cause, path = BREAKS[name]
    # The simulator speaks three dialects; the other two are given the usage of a full miss.
    scripted = {"gemini": gemini_usage, "bedrock": bedrock_usage}.get(spec)
    for seed in range(2):
        report = await verdict_after(spec, change, seed, transport=scripted and Tape(scripted(0)))
        assert (report.status, report.cause, report.path) == ("miss", cause, path)
        assert report.alarm == (cause == "changed")


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"tool_choice": "none"}, "settings.tool_choice"),
        ({"extra_body": {"speed": "fast"}}, "settings.extra_body.speed"),
    ],
)
async def test_a_setting_that_claudes_cache_depends_on_is_named(change, path):
    report = await verdict_after("anthropic", lambda request: change, 0)
    assert (report.cause, report.path) == ("changed", path)


@pytest.mark.parametrize(
    ("spec", "pause"),
    [("anthropic", 301), ("openrouter", 301), ("openai/gpt-5.6", HOUR), ("openai", 25 * HOUR)],
)
async def test_a_long_pause_is_an_expiry_and_no_alarm(spec, pause):
    report = await verdict_after(spec, pick(*range(8)), 0, pause=pause)
    assert (report.cause, report.alarm, report.path) == ("expired", False, None)


@pytest.mark.long
async def test_ten_thousand_healthy_turns_raise_no_alarm():
    rng, statuses = random.Random(7), []
    specs = [
        "anthropic",
        "minimax",
        "openai",
        "openai/gpt-5.6",
        "deepseek",
        "openrouter",
        "alibaba",
    ]
    vendor = testing.SimulatedVendor()
    async with testing.connect(transport=vendor) as client:
        for number in range(1000):
            provider = client.provider(rng.choice(specs))
            history, system = [ww.User(prose(rng, 20))], prose(rng, rng.choice([10, 700, 900]))
            for turn in range(10):
                calls = [
                    ww.ToolCall(f"t{turn}_{n}", "grep", {}) for n in range(rng.choice([0, 1, 3]))
                ]
                vendor.script([*[ww.Thinking("Hm.")] * rng.randrange(2), prose(rng, 5), *calls])
                vendor.clock.advance(rng.choices([2, 200, 4000], [20, 4, 1])[0])
                request = ww.Request(history, system=system, tools=[GREP], session_id=str(number))
                result = await (
                    provider.execute(request) if turn % 2 else provider.stream(request).collect()
                )
                assert not result.cache.alarm, (provider.info.id, str(result.cache))
                statuses.append(result.cache.status)
                if rng.random() < 0.1:
                    continue  # Regenerate.
                answered = rng.sample(calls, rng.randint(0, len(calls)))
                history += [result.message, *(ww.ToolResult(c.id, prose(rng, 9)) for c in answered)]
                if len(answered) < len(calls) or not calls:
                    history.append(ww.User(prose(rng, 9)))
            vendor.requests.clear()
    assert len(statuses) == 10_000
    assert statuses.count("hit") > 5000
