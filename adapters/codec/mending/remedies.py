"""Reads a refusal for the value that the vendor wants, and offers settings that might satisfy it.

Each function here serves one rule in `mending.py`, and gives its offers best first.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from warmwire.adapters.codec.dialects import Plan
from warmwire.adapters.codec.request import Encoded
from warmwire.domain.request import EFFORTS

Offers = Iterator[dict[str, Any]]

NO_SUCH_FIELD = (
    r"(?:unknown|unrecogni[sz]ed|unexpected|unsupported|extraneous) (?:\w+ )?"
    r"(?:param|arg|field|key|name|prop)|extra (?:inputs|fields)|not permitted"
    r"|(?:parameter|property)\W+[\w.]*\W* (?:is )?(?:not |un)supported|not support param"
)
PER_MINUTE = r"too large.*(?:per min|\bTPM\b)"

_SHARED_LIMIT = (
    PER_MINUTE + r"|max_model_len|context (?:length|limit|size|window)(?: is| of|:)| \+ |in total"
)
_USUAL_EFFORTS = ("low", "medium", "high")
# A smaller number in an error is something else, and a vendor that names none may take the larger.
_SMALLEST_LIMIT, _MODEST_LIMIT = 500, 4096


@dataclass(frozen=True, slots=True)
class Refusal:
    """A vendor's words, beside the request that drew them."""

    words: str
    plan: Plan
    sent: Encoded

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.words, re.IGNORECASE)


def other_limit_field(refusal: Refusal) -> Offers:
    field = refusal.plan.vendor.quirks.max_tokens_field
    other = "max_completion_tokens" if field == "max_tokens" else "max_tokens"
    if refusal.says(rf"{NO_SUCH_FIELD}|use \W?{other}"):
        yield {"quirks.max_tokens_field": other}


def lower_limit(refusal: Refusal) -> Iterator[tuple[int, bool]]:
    """A token limit, and whether it holds whatever the prompt's size."""
    sent = refusal.plan.max_tokens
    named = {int(number) for number in re.findall(r"(?<![\w.-])\d{1,12}\b", refusal.words)}
    if refusal.says(_SHARED_LIMIT):
        limit, is_general = _share_of_limit(refusal, named - {sent})
    else:
        limit = _output_limit(refusal, named - {sent})
        is_general = not refusal.says(
            r"\binput|prompt|remain|\bleft\b|available|\broom\b|context |this (?:request|call)"
        )
    if limit and limit < sent:
        yield limit, is_general


def _output_limit(refusal: Refusal, named: set[int]) -> int | None:
    sent = refusal.plan.max_tokens
    if limit := max((n for n in named if _SMALLEST_LIMIT <= n < sent), default=None):
        return limit - 1 if refusal.says(rf"{limit}(?:\)| \(exclusive)") and limit % 2 else limit
    names_no_limit = max(named, default=0) < sent
    return (
        _MODEST_LIMIT if names_no_limit and refusal.says("too (?:large|high|big)|exceed") else None
    )


def _share_of_limit(refusal: Refusal, named: set[int]) -> tuple[int | None, bool]:
    """A quarter of a limit that input and output share, unless the input is what breaks it."""
    found = refusal.says(r"[<>]=? ?(\d{3,12})") or refusal.says(
        r"(?:limit|length|size|window|_len)\D{0,12}(\d{3,12})"
    )
    if found is None:
        return None, False
    limit = int(found[1])
    largest = max(named - {limit}, default=0)
    is_total = largest > limit and refusal.says(rf"(?:requested|total)\D{{0,16}}{largest}")
    room = limit - (largest - refusal.plan.max_tokens if is_total else largest)
    if room < limit // 8:
        return None, False
    # The limit that was sent is wrong for every prompt only if it leaves room for none.
    return min(limit // 4, room), room >= limit // 4 and refusal.plan.max_tokens >= limit


def other_reasoning(refusal: Refusal) -> Offers:
    thought, quirks = refusal.plan.thought, refusal.plan.vendor.quirks
    # These are about how the setting goes with something else in this one request.
    if refusal.says(r"\btools?\b|tool.?choice|max_tokens|missing|passed back"):
        return
    sent = "none" if thought.mode == "off" else thought.effort
    named = tuple(
        effort
        for effort in ("none", *EFFORTS)
        if effort != sent and refusal.says(rf"(?<![\w-]){effort}(?![\w-]| tokens)")
    )
    facts = refusal.sent.ask.target.facts
    known = (facts and facts.efforts) or quirks.efforts or _USUAL_EFFORTS
    others = named or tuple(effort for effort in known if effort != sent)
    if thought.mode == "off":
        if named or refusal.says(r"none|disabl|mandatory|always|only|value|budget|off\b|requir"):
            yield {"quirks.reasoning_off": "impossible", "efforts": others}
        yield {"quirks.reasoning_off": "omit"}
    elif refusal.says("adaptive"):
        yield {"quirks.reasoning_style": "adaptive" if thought.budget else "budget"}
    elif named or (sent not in _USUAL_EFFORTS and refusal.says(rf"\b{sent}\b|value")):
        yield {"efforts": others}
    if not refusal.says("budget") or refusal.says(NO_SUCH_FIELD):
        yield {"quirks.reasoning_style": "fixed"}


def other_temperature(refusal: Refusal) -> Offers:
    before_the_highest = r"or equal to|at most|<=|between \S+ and|[\[(]0(?:\.0)?,|0\.\."
    if highest := refusal.says(rf"(?:{before_the_highest}) ?(\d(?:\.\d+)?)"):
        yield {"quirks.max_temperature": float(highest[1])}
    if refusal.says("thinking|reasoning"):
        yield {"quirks.temperature": "without_thinking"}
    yield {"quirks.temperature": "never"}


def no_forcing(refusal: Refusal) -> Offers:
    unforced = ("auto", "none")
    if refusal.plan.tool_choice in unforced:
        return
    if refusal.says("think|reason") and refusal.plan.vendor.quirks.reasoning_off != "impossible":
        yield {"quirks.forced_tools": "without_thinking", "quirks.thinks_by_default": True}
    if refusal.sent.ask.request.tool_choice in unforced:
        yield {"quirks.forced_tools": "never"}


def other_output(refusal: Refusal) -> Offers:
    if refusal.plan.tools and refusal.says(r"\btools?\b|function call"):
        yield {"quirks.output_beside_tools": "never"}
    if refusal.plan.strict_output and refusal.says(r"strict|invalid.{0,8}schema|\.schema"):
        yield {"quirks.output": "native"}
    yield {"quirks.output": "tool"}


def fewer_markers(refusal: Refusal) -> Offers:
    # Giving up the cache is dear, so a complaint about one block's content is not enough.
    if refusal.says("empty"):
        return
    if refusal.says(r"\bttl\b"):
        yield {"cache.long_ttl": ""}
    if most := refusal.says(r"(?:maximum of|at most|up to|more than) ([1-9])\b"):
        yield {"cache.max_markers": int(most[1])}
    if refusal.says(r"\btools\b"):
        yield {"cache.marks_tools": False}
    yield {"cache.markers": "none", "cache.promises_hits": False, "cache.long_ttl": ""}
