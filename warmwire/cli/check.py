import sys
import uuid
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

import typer

import warmwire as ww
from warmwire import sync
from warmwire.adapters.codec.target import split_spec
from warmwire.cli.display import money, say, tokens
from warmwire.cli.options import BaseUrl, DialectName, EnvFile, load_env_file, settings_for
from warmwire.domain.cost import rates_for

_CALLS = 3
_MAX_TOKENS = 400
_SHORTEST_PROMPT = 1024
# Each line is at least 10 tokens and at most 16, whatever the tokeniser.
_LINE = "This is line {} of a long and stable reference text.\n"
_TOOL = ww.Tool(
    "get_colour",
    "Look up the colour of a thing.",
    {"type": "object", "properties": {"thing": {"enum": ["sky"]}}, "required": ["thing"]},
)


def check(
    spec: Annotated[str, typer.Argument(metavar="VENDOR[/MODEL]")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    base_url: BaseUrl = None,
    dialect: DialectName = None,
    env_file: EnvFile = None,
) -> None:
    """Check streaming, a tool round trip, usage and a cache hit against a live vendor."""
    load_env_file(env_file)
    settings = settings_for(spec, base_url, dialect).model_copy(update={"max_attempts": 2})
    with sync.connect(settings) as client:
        provider = client.provider(fallback=())
        model = provider.prepare(ww.Request("?", quiet_model_fallback=True)).model
        vendor = split_spec(settings.model)[0]
        rules = ww.Container(settings=settings).vendors()[vendor].for_model(model).cache
        lines = max(rules.minimum_tokens, _SHORTEST_PROMPT) // 10 + 10
        facts = client.catalog.model(vendor, model)
        say(f"{vendor}/{model} gets {_CALLS} calls: {_estimate(facts, lines * 16 + 1000)}.")
        if not yes and not sys.stdin.isatty():
            raise ww.ConfigError("nothing was sent; pass --yes to agree to that")
        if not yes and not typer.confirm("Go on?"):
            raise typer.Exit(1)
        passed = True
        session_id = f"check-{uuid.uuid4().hex}"
        for name, ok, detail in _run(client, _first_request(model, lines, session_id)):
            say(f"{'ok  ' if ok else 'FAIL'}  {name}: {detail}", "" if ok else "red")
            passed &= ok
        spent = client.sessions.summary(session_id).cost
        say(f"Spent: {'not known' if spent is None else money(spent)}")
    raise typer.Exit(0 if passed else 1)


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
        "What colour is the sky? Use the tool.",
        model=model,
        system=f"{session_id}\n{reference}Answer in a few words.",
        tools=[_TOOL],
        max_tokens=_MAX_TOKENS,
        reasoning="off",
        cache="short",
        session_id=session_id,
    )


def _run(client: sync.Client, request: ww.Request) -> Iterator[tuple[str, bool, str]]:
    provider = client.provider(fallback=())
    forced = replace(request, tool_choice="required")
    try:
        provider.prepare(forced)
    except ww.InvalidRequestError:
        forced = request
    first = provider.execute(forced)
    yield "tool call", bool(first.tool_calls), f"{len(first.tool_calls)} made"

    results = [ww.ToolResult(call.id, "blue") for call in first.tool_calls]
    history = [*request.history, first.message, *results, ww.User("Tell me the colour.")]
    request = replace(request, messages=history, tool_choice="none")
    client.sessions.record_invalidation(request.session_id or "", "check", "tool_choice changed")
    with provider.stream(request) as stream:
        deltas = [chunk.text for chunk in stream if isinstance(chunk, ww.TextDelta)]
    second = stream.result
    yield "tool result", bool(results and second.text), f"answered with {second.text[:40]!r}"
    yield "streaming", bool(deltas) and "".join(deltas) == second.text, f"{len(deltas)} text deltas"

    third = provider.execute(
        replace(request, messages=[*history, second.message, ww.User("Again.")])
    )
    usages = [result.usage for result in (first, second, third)]
    counted = all(usage.input_tokens and usage.output_tokens for usage in usages)
    spent = sum(usages, ww.Usage())
    yield "usage", counted, f"{tokens(spent.input_tokens)} in, {tokens(spent.output_tokens)} out"
    yield "cache hit", third.cache.status == "hit", str(third.cache)
