import asyncio
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, NamedTuple

import typer

import warmwire as ww
from warmwire import sync
from warmwire.adapters.codec.mending import Mend
from warmwire.adapters.events import LogEvents
from warmwire.cli.display import money, say, tokens
from warmwire.cli.options import BaseUrl, DialectName, EnvFile, load_env_file, settings_for
from warmwire.domain.cost import rates_for

_CALLS = 6
# Seven attempts leave room for six mends. The clock is not the real one, so no state is shared.
_OVERRIDES = {"max_attempts": 7, "keep_warm": False, "session_store": None}
_MAX_TOKENS = 400
_SHORTEST_PROMPT = 1024
# Each line is at least 10 tokens and at most 16, whatever the tokeniser.
_LINE = "This is line {} of a long and stable reference text.\n"
_TOOL = ww.Tool(
    "get_colour",
    "Look up the colour of a thing.",
    {"type": "object", "properties": {"thing": {"enum": ["sky"]}}, "required": ["thing"]},
)
_LATE_TOOL = ww.Tool("get_size", "Look up the size of a thing.", _TOOL.parameters)


class _Finding(NamedTuple):
    """`passed` is `None` for what this model does not offer."""

    name: str
    passed: bool | None
    detail: str


class _Watcher:
    """The client's event sink and clock. It notes what was mended, and can skip one wait."""

    def __init__(self) -> None:
        # By the setting's name, so that a later value replaces an earlier one.
        self.settings: dict[str, str] = {}
        self.refresh_over = threading.Event()
        self.skip_next_wait = False
        self._skipped = 0.0
        self._log = LogEvents(with_excerpts=False)

    def __call__(self, event: ww.Event) -> None:
        if isinstance(event, ww.KeptWarm | ww.KeepWarmStopped):
            self.refresh_over.set()
        elif isinstance(event, ww.Repaired):
            lines = (line for r in event.repairs if isinstance(r, Mend) for line in r.settings)
            self.settings |= {line.partition(" = ")[0]: line for line in lines}
        elif not isinstance(event, ww.CacheMiss):  # The findings tell of the misses that matter.
            self._log(event)

    def now(self) -> float:
        return time.time() + self._skipped

    async def sleep(self, seconds: float) -> None:
        if self.skip_next_wait:
            self.skip_next_wait = False
            self._skipped += seconds
        else:
            await asyncio.sleep(seconds)


def check(
    spec: Annotated[str, typer.Argument(metavar="VENDOR[/MODEL]")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    base_url: BaseUrl = None,
    dialect: DialectName = None,
    env_file: EnvFile = None,
) -> None:
    """Check tools, streaming, usage and the cache against a live vendor."""
    load_env_file(env_file)
    settings = settings_for(spec, base_url, dialect).model_copy(update=_OVERRIDES)
    watcher = _Watcher()
    with sync.connect(settings, events=watcher, clock=watcher) as client:
        provider = client.provider(fallback=())
        model = provider.prepare(ww.Request("?", quiet_model_fallback=True)).model
        vendor = provider.info.id
        rules = ww.Container(settings=settings).vendors()[vendor].for_model(model).cache
        lines = max(rules.minimum_tokens, _SHORTEST_PROMPT) // 10 + 10
        facts = client.catalog.model(vendor, model)
        say(f"{vendor}/{model} gets {_CALLS} calls: {_estimate(facts, lines * 16 + 1000)}.")
        if not yes and not sys.stdin.isatty():
            raise ww.ConfigError("nothing was sent; pass --yes to agree to that")
        if not yes and not typer.confirm("Go on?"):
            raise typer.Exit(1)
        session_id, failed = f"check-{uuid.uuid4().hex}", False
        try:
            for finding in _run(client, _first_request(model, lines, session_id), watcher):
                label = {True: "ok  ", False: "FAIL", None: "n/a "}[finding.passed]
                failed |= finding.passed is False
                say(f"{label}  {finding.name}: {finding.detail}", "red" if label == "FAIL" else "")
        finally:
            if watcher.settings:
                say("Refusals were mended. To keep that, paste this at the top of config.toml:")
                say("\n".join(watcher.settings.values()))
        say(f"Spent: {client.sessions.summary(session_id).bill}")
    raise typer.Exit(1 if failed else 0)


def _estimate(facts: ww.ModelFacts | None, input_tokens: int) -> str:
    size = f"{_CALLS * input_tokens:,} input and {_CALLS * _MAX_TOKENS:,} output tokens"
    if not (facts and facts.prices):
        return f"at most about {size}, at a price that is not known"
    rates = rates_for(facts.prices, input_tokens)
    worst: Decimal = _CALLS * (input_tokens * rates.write + _MAX_TOKENS * rates.output)
    return f"at most about {money(worst)}, for {size}"


def _first_request(model: str, lines: int, session_id: str) -> ww.Request:
    # The id comes first, so that no earlier check has warmed the cache.
    reference = "".join(_LINE.format(number) for number in range(lines))
    return ww.Request(
        [ww.ToolChange(), ww.User("What colour is the sky? Use the tool.")],
        model=model,
        system=f"{session_id}\n{reference}Answer in a few words.",
        tools=[_TOOL],
        max_tokens=_MAX_TOKENS,
        reasoning="off",
        cache="short",
        session_id=session_id,
    )


def _run(client: sync.Client, request: ww.Request, watcher: _Watcher) -> Iterator[_Finding]:
    provider = client.provider(fallback=())
    forced = replace(request, tool_choice="required")
    try:
        provider.prepare(forced)
    except ww.InvalidRequestError:
        forced = request
    first = provider.execute(forced)
    yield _Finding("tool call", bool(first.tool_calls), f"{len(first.tool_calls)} made")

    results = [ww.ToolResult(call.id, "blue") for call in first.tool_calls]
    history = [*request.history, first.message, *results, ww.User("Tell me the colour.")]
    request = replace(request, messages=history, tool_choice="none")
    with provider.stream(request) as stream:
        deltas = [chunk.text for chunk in stream if isinstance(chunk, ww.TextDelta)]
    second = stream.result
    yield _Finding(
        "tool result", bool(results and second.text), f"answered with {second.text[:40]!r}"
    )
    yield _Finding(
        "streaming", bool(deltas) and "".join(deltas) == second.text, f"{len(deltas)} text deltas"
    )

    request = replace(request, messages=[*history, second.message, ww.User("Again.")])
    third = provider.execute(request)
    usages = [result.usage for result in (first, second, third)]
    counted = all(usage.input_tokens and usage.output_tokens for usage in usages)
    spent = sum(usages, ww.Usage())
    yield _Finding(
        "usage", counted, f"{tokens(spent.input_tokens)} in, {tokens(spent.output_tokens)} out"
    )
    yield _Finding("cache hit", third.cache.status == "hit", str(third.cache))
    if third.cache.status != "hit":
        return

    last = third
    for notice in (ww.System("Answer in capitals from now on."), ww.ToolChange([_LATE_TOOL])):
        messages = [*request.history, last.message, ww.User("Once more."), notice]
        last = provider.execute(request := replace(request, messages=messages))
        # A model with no other way takes a new tool in its list, and that miss is declared.
        passed = None if last.cache.cause == "declared" else last.cache.status == "hit"
        yield _Finding(f"read across a {type(notice).__name__}", passed, str(last.cache))
    yield _prewarm(provider, request, watcher)


def _prewarm(provider: sync.ManagedProvider, request: ww.Request, watcher: _Watcher) -> _Finding:
    watcher.skip_next_wait = True
    with provider.keep_warm(request, budget=1) as warm:
        watcher.refresh_over.wait()
    if warm.stopped is None:
        return _Finding("pre-warm", True, f"a refresh read the cache for {money(warm.spent)}")
    tried = warm.stopped.cause in ("miss", "error")
    return _Finding("pre-warm", False if tried else None, warm.stopped.reason)
