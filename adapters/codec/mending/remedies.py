"""The plainer equivalents of each of our choices, the one that gives up least first.

A refusal's words serve only to skip or reorder them. One that does not help is withdrawn, and the
next is tried.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from warmwire.adapters.codec.mending.circumstances import THOUGHTLESS_LOOP, value_of
from warmwire.adapters.codec.mending.lessons import Lesson, state_digest
from warmwire.adapters.codec.mending.limits import MODEST_LIMIT, lower_limits
from warmwire.adapters.codec.mending.refusal import NO_SUCH_FIELD, Refusal
from warmwire.adapters.codec.schema import LOOSE_KEYWORDS
from warmwire.domain.request import EFFORTS

Offers = Iterator[Lesson]
Remedy = Callable[[Refusal], Offers]

REGEX_WORDS = "regex regexp regular_expression look_around look_ahead look_behind"
_USUAL_EFFORTS = ("low", "medium", "high")
_WANTS_IT = r"missing|passed back|must start with|required|expected\W+thinking|must (?:have|incl)"
_ABOUT_THE_HISTORY = r"\b(?:messages?|turns?|blocks?|assistant|history|previous|prior|tool_use)\b"
_OUT_OF_RANGE = (
    r"greater|less than|between|at (?:most|least)|m(?:ax|in)imum|range|too (?:long|many)|[<>]"
    r"|positive|up to|whitespace"
)
_NO_MARKERS = {"cache.markers": "none", "cache.promises_hits": False, "cache.long_ttl": ""}
_NO_THINKING = {"quirks.must_not_think": True}
_TOLD_NOT_TO_THINK = Lesson(settings=_NO_THINKING | {"quirks.reasoning_off": "disabled"})
_ABOUT_THE_FORM = (
    r"\bstr|null|none|empty|blank|required|missing|array|list|sequence|_text"
    r"|[./]content\b(?![./\[]\w)"
)


def offer(settings: dict[str, Any] | None = None, /, **quirks: Any) -> Lesson:
    return Lesson(settings={f"quirks.{name}": quirks[name] for name in quirks} | (settings or {}))


def setting(**quirks: Any) -> Remedy:
    """The remedy for a choice that has one plainer form."""
    return lambda refusal: iter([offer(**quirks)])


def other_limit(refusal: Refusal) -> Offers:
    field = refusal.quirks.max_tokens_field
    other = "max_completion_tokens" if field == "max_tokens" else "max_tokens"
    is_about_the_field = refusal.says(rf"{NO_SUCH_FIELD}|use \W?{other}")
    if is_about_the_field:
        yield offer(max_tokens_field=other)
    for limit, is_general in lower_limits(refusal):
        yield replace(offer(default_max_tokens=limit), reach="model" if is_general else "call")
    if refusal.error.kind in ("invalid_request", "not_found", "server") and not refusal.says(
        "budget"
    ):
        if refusal.says("support|allow"):
            yield offer(max_tokens_field=other)
        yield offer(sends_default_limit=False)


def other_reasoning(refusal: Refusal) -> Offers:
    thought = refusal.plan.thought
    # These are about how the setting goes with something else that the caller asked for.
    if refusal.says(r"tool.?choice|max_tokens|signature|\bblocks?\b|missing|passed back"):
        return
    if refusal.named_circumstances - {"reasoning"} and thought.mode != "off":
        yield from _no_thinking_here(refusal)
        return
    sent = "none" if thought.mode == "off" else thought.effort
    named = tuple(
        effort
        for effort in ("none", *EFFORTS)
        if effort != sent and refusal.says(rf"(?<![\w-]){effort}(?![\w-]| tokens)")
    )
    facts = refusal.sent.ask.target.facts
    known = (facts and facts.efforts) or refusal.quirks.efforts or _USUAL_EFFORTS
    others = {"efforts": named or tuple(effort for effort in known if effort != sent)}
    if thought.mode == "off":
        if named or refusal.says(r"none|disabl|mandatory|always|only|value|budget|off\b|requir"):
            yield offer(others, reasoning_off="impossible")
        yield offer(reasoning_off="omit")
    elif refusal.says("adaptive") or (refusal.says(r"['\"`]enabled") and not thought.budget):
        yield offer(reasoning_style="adaptive" if thought.budget else "budget")
    elif thought.budget and (bounds := refusal.numbers - {thought.budget, 0, refusal.error.status}):
        nearest = min(bounds, key=lambda bound: abs(bound - (thought.budget or 0)))
        yield offer({f"{'min' if nearest > thought.budget else 'max'}_reasoning_budget": nearest})
    elif named or (sent not in _USUAL_EFFORTS and refusal.says(rf"\b{sent}\b|value")):
        yield offer(others)
    if thought.effort and refusal.says("thinking.?level"):
        yield offer(reasoning_style="budget")
    if not refusal.says("budget") or refusal.says(NO_SUCH_FIELD):
        yield offer(reasoning_style="fixed")
    if "tools" in refusal.circumstances and not refusal.says(NO_SUCH_FIELD):
        yield replace(_TOLD_NOT_TO_THINK, when=frozenset({"tools"}))


def _no_thinking_here(refusal: Refusal) -> Offers:
    """For a model that cannot think with tools, say. It may think unasked, and have to be told."""
    if refusal.says("enable_thinking"):
        yield offer(_NO_THINKING, reasoning_style="flag")
    if refusal.says(r"\b(?:none|false|off|disabled?)\b"):
        yield _TOLD_NOT_TO_THINK
    yield offer(reasoning_style="fixed")
    yield _TOLD_NOT_TO_THINK


def other_replay(refusal: Refusal) -> Offers:
    """For what a vendor wants back of earlier replies, or does not."""
    if refusal.says(NO_SUCH_FIELD):
        yield offer(replays_thinking=False, needs_reasoning_content=False)
        return
    if refusal.says(_WANTS_IT):
        yield from _in_place_of_reasoning(refusal)
    stale = tuple(filter(None, map(state_digest, refusal.request.history)))
    if stale and not refusal.says("missing|passed back|must start with"):
        yield Lesson(stale=stale)
    # Whatever the words, a vendor cannot object to what it was not sent.
    if not stale:
        yield from _in_place_of_reasoning(refusal)


def for_thoughtless_loop(refusal: Refusal) -> Offers:
    """An error about thinking and the history, where a reply has none, is about that lack."""
    if THOUGHTLESS_LOOP in refusal.circumstances and refusal.says(_ABOUT_THE_HISTORY):
        yield from _in_place_of_reasoning(refusal)


def _in_place_of_reasoning(refusal: Refusal) -> Offers:
    yield offer(needs_reasoning_content=True)
    yield offer(needs_reasoning_content=True, no_reasoning=".")
    if THOUGHTLESS_LOOP in refusal.circumstances:
        yield replace(offer(_NO_THINKING), when=frozenset({THOUGHTLESS_LOOP}))


def other_temperature(refusal: Refusal) -> Offers:
    lower = {figure for figure in refusal.figures if 0 < figure < (refusal.plan.temperature or 0)}
    if lower and refusal.says(rf"{_OUT_OF_RANGE}|exceed|[\[(]0"):
        yield offer(max_temperature=max(lower))
    if refusal.says("thinking|reasoning"):
        yield offer(temperature="without_thinking")
    yield _for_this_value(offer(temperature="never"), "temperature", refusal)


def without_option(name: str) -> Remedy:
    def remedy(refusal: Refusal) -> Offers:
        if name == "top_p" and refusal.says("temperature"):
            yield offer(samples_one_way=True)
        if name == "seed" and refusal.says("random_seed"):
            yield offer(seed_field="random_seed")
        yield _for_this_value(offer(lacks=(name,)), name, refusal)

    return remedy


def _for_this_value(lesson: Lesson, option: str, refusal: Refusal) -> Lesson:
    """A value that is out of range says nothing against other values."""
    if not refusal.says(_OUT_OF_RANGE) or refusal.says(NO_SUCH_FIELD):
        return lesson
    return replace(lesson, when=frozenset({value_of(refusal.sent.ask, option)}))


def other_forcing(refusal: Refusal) -> Offers:
    unforced = ("auto", "none")
    if refusal.plan.tool_choice in unforced:
        return
    if refusal.says("think|reason") and refusal.quirks.reasoning_off != "impossible":
        yield offer(forced_tools="without_thinking", thinks_by_default=True)
    is_ours = refusal.request.tool_choice in unforced
    if refusal.says(r"required|\bstr|object|\bname|specific"):
        yield offer(forces_by="name" if refusal.plan.tool_choice == "required" else "required")
    if is_ours:
        yield offer(forced_tools="never")


def other_output(refusal: Refusal) -> Offers:
    if refusal.plan.output_schema is None:
        return
    if refusal.plan.tools and refusal.says(r"\btools?\b|function call"):
        yield offer(output_beside_tools="never")
    yield from _without_named_keywords(refusal)
    if refusal.plan.strict_output and refusal.says(r"strict|invalid.{0,8}schema|\.schema"):
        yield offer(output="native")
    yield offer(output="tool")


def plainer_schemas(refusal: Refusal) -> Offers:
    yield from _without_named_keywords(refusal)
    if any(tool.strict for tool in refusal.plan.tools):
        yield offer(lacks=("strict",))
    levels = ("any", "plain_root", "spelt_out", "inlined", "basic")
    for level in levels[levels.index(refusal.quirks.tool_schemas) + 1 :]:
        yield offer(tool_schemas=level)


def _without_named_keywords(refusal: Refusal) -> Offers:
    # These are everyday words too, so they count only in quotes or at the end of a path.
    quoted = {word for word in LOOSE_KEYWORDS if refusal.says(rf"['\"`./]{re.escape(word)}\b")}
    named = {word for word in LOOSE_KEYWORDS - {"not"} if refusal.points_at([word]) is not None}
    meant = set() if refusal.points_at(REGEX_WORDS.split()) is None else {"pattern"}
    for keywords in (quoted & named, named | meant):
        if keywords:
            yield offer(refused_keywords=tuple(sorted(keywords)))


def plainer_content(refusal: Refusal) -> Offers:
    if refusal.says("image") and refusal.says(r"\btool|output|result"):
        yield offer(result_media=False)
    if not refusal.says(_ABOUT_THE_FORM):
        return
    yield offer(no_text="")
    yield offer(plain_text=True)
    is_openais = refusal.sent.ask.target.dialect.name.startswith("openai")
    if refusal.plan.takes_markers and (is_openais or refusal.says(r"\bsystem\b")):
        # Only a list of parts can carry a marker.
        yield replace(offer(_NO_MARKERS, no_text="", plain_text=True), lapses=True)
    yield offer(no_text=".")


def other_system_role(refusal: Refusal) -> Offers:
    yield offer(system_messages=False)
    if refusal.says(r"(?<!system.)instructions"):
        yield offer(system_role="instructions")
    if refusal.says(r"\bdeveloper\b(?! instruction)"):
        yield offer(system_role="developer")
    if not refusal.says(r"too long|empty|alternat"):
        yield offer(system_role="user", system_messages=False)


def other_order(refusal: Refusal) -> Offers:
    if refusal.says("alternat|consecutive|successive|in a row|interleav"):
        yield offer(alternates=True, after_results="nothing", system_messages=False)
        yield offer(alternates=True, after_results="nothing", system_role="user")
    if refusal.says(r"\btool"):
        yield offer(after_results="nothing")
    if refusal.says(r"\b(?:last|final|end|prefill)\b"):
        yield offer(prefill=False)


def single_calls(refusal: Refusal) -> Offers:
    if refusal.says(r"\b(?:single|one|1|parallel|multiple)\b(?![.\]])"):
        yield offer(single_calls=True)


def other_delivery(refusal: Refusal) -> Offers:
    if refusal.says("support|must|only|requir|allowed|enable") and not refusal.says("options"):
        yield offer(streams="never" if refusal.plan.stream else "always")


def fewer_markers(refusal: Refusal) -> Offers:
    # Giving up the cache is dear, so a complaint about one block's content is not enough.
    if refusal.says("empty"):
        return
    if refusal.says(r"\bttl\b"):
        yield offer({"cache.long_ttl": ""})
    if most := refusal.says(r"(?:maximum of|at most|up to|more than) ([1-9])\b"):
        yield offer({"cache.max_markers": int(most[1])})
    if refusal.says(r"\btools\b"):
        yield offer({"cache.marks_tools": False})
    blamed = _blamed_markers(refusal)
    if blamed and not refusal.sent.ask.unmarked:
        is_in_history = min(blamed).startswith("messages")
        yield Lesson(unmarked=blamed, reach="block" if is_in_history else "session")
    yield offer(_NO_MARKERS)


def _blamed_markers(refusal: Refusal) -> frozenset[str]:
    """The marked blocks that an error points at, which by now is in the caller's own terms."""
    markers = refusal.sent.markers
    named = {path for path in markers if path in refusal.words}
    if block := refusal.says(r"\bsystem(?:\.content)?[./\[](\d+)"):
        named |= {f"system[{block[1]}]"} & set(markers)
    # A host that knows no markers at all objects to the first that it meets.
    is_first = not named.isdisjoint(markers[:1])
    return frozenset(() if is_first and refusal.says(f"{NO_SUCH_FIELD}|support") else named)


def plainest(refusal: Refusal) -> Lesson:
    """The request with nothing of ours that it can do without. All the caller's settings stay."""
    limit: dict[str, Any] = {"sends_default_limit": False}
    if not refusal.plan.thought.budget:
        limit["default_max_tokens"] = MODEST_LIMIT
    return offer(
        _NO_MARKERS,
        **limit,
        omits=("store",),
        asks_for_usage=False,
        asks_for_reasoning=False,
        reasoning_summary=False,
        replays_thinking=False,
        session_field="",
        session_header="",
        no_text="",
        plain_text=True,
        tool_schemas="basic",
        output="tool",
    )
