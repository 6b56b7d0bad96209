"""Reads a reply's token counts by their shape, as hosts use the names of every format in each."""

from collections.abc import Iterator
from typing import Any

from warmwire.adapters.codec.dialects.shared.fields import Json
from warmwire.domain.usage import Usage, count, reconcile, total, with_cache_on_top

# Each count's names, in lower case and without underscores. One that is not 0 is preferred.
_ALIASES = {
    # Input that includes the cached tokens, unless the other counts show that it cannot.
    "prompt": ("prompttokens", "prompttokencount", "promptevalcount", "totalinputtokens"),
    # Input that includes them in OpenAI's formats, and leaves them out in Anthropic's and AWS's.
    "input": ("inputtokens", "inputtokencount"),
    "tool_prompt": ("tooluseprompttokencount",),
    "read": (
        *("promptcachehittokens", "details.cachedtokens", "numcachedtokens", "cachedtokens"),
        *("cachedcontenttokencount", "cachedinputtokens", "cachedprompttokens"),
        *("details.cachereadtokens", "details.cachereadinputtokens"),
    ),
    "write": (
        *("details.cachewritetokens", "details.cachecreationinputtokens"),
        *("details.cachecreationtokens", "promptcachewritetokens"),
    ),
    # The names that cache counts have where they may be on top of the input.
    "read_apart": ("cachereadinputtokens", "cachereadinputtokencount", "cachereadtokens"),
    "write_apart": (
        *("cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount"),
        *("cachewritetokens", "cachecreationtokens"),
    ),
    "output": (
        *("completiontokens", "outputtokens", "outputtokencount", "candidatestokencount"),
        *("evalcount", "generatedtokens", "totaloutputtokens"),
    ),
    "reasoning": ("details.reasoningtokens", "details.thinkingtokens", "reasoningtokens"),
    "reasoning_apart": ("thoughtstokencount",),
    "total": ("totaltokens", "totaltokencount"),
}
_MEANINGS = {name: meaning for meaning, names in _ALIASES.items() for name in names}
_MAIN_NAMES = frozenset((*_ALIASES["prompt"], *_ALIASES["input"], *_ALIASES["output"]))
# What the model or the caller wrote, and what one tool or step used, are not the reply's usage.
_NOT_SEARCHED = (
    *("content", "output", "toolcalls", "functioncall", "tools", "text", "logprobs"),
    *("toolusage", "iterations"),
)
_DEEPEST = 3


def find_counts(event: Json) -> Json:
    """The table of token counts in an event or a body, wherever that stands."""
    usual = event.get("usage")
    usual = usual if isinstance(usual, dict) else {}
    level = [usual, event]
    for _ in range(_DEEPEST + 1):
        for table in level:
            if any(_plain(name) in _MAIN_NAMES and count(v) for name, v in table.items()):
                return usual | table
        level = [inner for table in level for inner in _tables_in(table)]
    return usual


def usage_of(
    counts: Json, *, cache_apart: bool = False, reads_include_writes: bool = False
) -> Usage:
    """`cache_apart` says that the format's own input count leaves out the cached tokens."""
    found = _by_meaning(counts)
    given = _best(found["prompt"], found["input"])
    read = _best(found["read"], found["read_apart"])
    write = _best(found["write"], found["write_apart"])
    inputs = given if count(given) is None else total(given, found["tool_prompt"])
    output = total(found["output"], found["reasoning_apart"])
    reasoning = _best(found["reasoning"], found["reasoning_apart"])
    # What the host's total holds beyond input and output shows what those two leave out.
    whole, known = count(found["total"]), total(inputs, output)
    surplus = whole - known if whole and known else None
    cached, thought = total(read, write) or 0, count(found["reasoning"]) or 0
    if thought and surplus in (thought, thought + cached):
        output, surplus = total(output, thought), (surplus or 0) - thought
    on_top = bool(cached) and surplus == cached
    is_apart = bool(count(found["read_apart"]) or count(found["write_apart"]))
    if surplus and surplus > 0 and not (on_top or is_apart or cache_apart):
        # Nothing names these tokens. They are a count that is missing, or else hidden thinking.
        if not count(inputs):
            inputs = surplus
        else:
            reasoning = reasoning if output is None or thought else surplus
            output = total(output, surplus)
    if is_apart:
        is_bare = count(found["input"]) == count(given)
        is_openais = surplus == 0 or bool(count(found["prompt"])) or found["read"] is not None
        on_top |= cached > (count(inputs) or 0) or (is_bare and (cache_apart or not is_openais))
    if on_top:
        return with_cache_on_top(
            non_cached=inputs, read=read, write=write, output=output, reasoning=reasoning
        )
    # Some hosts write a cache, read it for the same request, and count those tokens twice.
    was_read, written = count(read) or 0, count(write) or 0
    if 0 < written <= was_read and (reads_include_writes or 0 < (count(inputs) or 0) < cached):
        read = was_read - written
    return reconcile(
        inclusive_input=inputs, read=read, write=write, output=output, reasoning=reasoning
    )


def long_writes_in(counts: Json) -> int | None:
    """How many written tokens were kept for the long lifetime, if writes are given by lifetime."""
    flat = _flattened(counts)
    for name in ("cachecreation", "details.cachecreation", "details.cachewritetokensdetails"):
        if isinstance(split := flat.get(name), dict) and total(*split.values()):
            return total(0, split.get("ephemeral_1h_input_tokens"), split.get("ttl_12h_tokens"))
    return None


def _by_meaning(counts: Json) -> Json:
    found: Json = dict.fromkeys(_ALIASES)
    for name, value in _flattened(counts).items():
        if meaning := _MEANINGS.get(name):
            found[meaning] = _best(found[meaning], value)
    return found


def _flattened(counts: Json) -> Json:
    """Plain names for the counts, and for those in any table of details."""
    flat: Json = {}
    for name, value in counts.items():
        flat.setdefault(name := _plain(name), value)
        if name.endswith("details") and isinstance(value, dict):
            for inner, detail in value.items():
                key = f"details.{_plain(inner)}"
                flat[key] = flat.get(key) or detail
    return flat


def _best(one: Any, other: Any) -> Any:
    """The first count above 0, or else a 0, or else whatever was given and cannot be read."""
    if one is None or other is None:
        return other if one is None else one
    return min(one, other, key=lambda value: (not count(value), count(value) is None))


def _tables_in(table: Json) -> Iterator[Json]:
    for name, value in table.items():
        inner = value[0] if value and isinstance(value, list) else value
        if isinstance(inner, dict) and _plain(name) not in _NOT_SEARCHED:
            yield inner


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
