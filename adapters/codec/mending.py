"""Understands a vendor's refusal of something that warmwire chose, and says what to send instead.

Each rule names its subject, as a pattern for the error's `param`, `code` or words, and offers
settings that might satisfy the vendor, best first. An offer is taken only if it changes what is
sent. So a rule never fires on a choice that was the caller's, or on a field that was not there.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.encoding import Encoded, encode
from warmwire.adapters.codec.lessons import Learnt, Lesson, state_digest
from warmwire.adapters.codec.planning import make_plan
from warmwire.adapters.codec.positions import POSITION
from warmwire.domain.errors import AuthError, InvalidRequestError, ProviderError
from warmwire.domain.request import EFFORTS

Offers = Iterator[dict[str, Any]]

_USUAL_EFFORTS = ("low", "medium", "high")
_SMALLEST_LIMIT, _MODEST_LIMIT = 256, 4096
# Without a `param`, naming a field is not enough: the error must also object to it.
_OBJECTS = (
    r"\b(?:not|cannot|can't|only|must|should|too|no longer)\b|n't\b|unsupported|unknown|unrecogni"
    r"|unexpected|unavailable|invalid|incompatible|extra|deprecated|exceed|mandatory|required"
    r"|forbidden|range|at most|maximum|different|corrupt|expected|no endpoints"
)
_NO_SUCH_FIELD = (
    r"(?:unknown|unrecogni[sz]ed|unexpected|unsupported|extraneous) (?:\w+ )?"
    r"(?:param|arg|field|key|name|prop)|extra (?:inputs|fields)|not permitted"
    r"|(?:parameter|property)\W+[\w.]*\W* (?:is )?(?:not |un)supported"
    r"|not support (?:the )?(?:param\w* )?\W?(?:reasoning_?effort|thinking|reasoning)\W*$"
)
_A_TOOL = r"\btools\[|for function"
_PER_MINUTE = r"too large.*(?:per min|\bTPM\b)"


@dataclass(frozen=True, slots=True)
class _Refusal:
    """An error, beside the request that drew it."""

    words: str
    plan: Plan
    sent: Encoded

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self.words, re.IGNORECASE)


def _token_limit(refusal: _Refusal) -> Offers:
    sent, field = refusal.plan.max_tokens, refusal.plan.vendor.quirks.max_tokens_field
    if refusal.says(_NO_SUCH_FIELD + "|instead"):
        other = "max_tokens" if field != "max_tokens" else "max_completion_tokens"
        yield {"quirks.max_tokens_field": other}
    elif refusal.says(_PER_MINUTE + r"|context|max_model_len|total tokens"):
        # This limit is on input and output together. Unless our default takes most of it, the
        # input is at fault, and the caller has to hear of that.
        named = refusal.says(r"(?:limit|length|size|window|_len)\D{0,12}(\d{3,12})")
        if named and sent > int(named[1]) / 2:
            yield {"quirks.default_max_tokens": max(int(named[1]) // 4, _SMALLEST_LIMIT)}
    else:
        numbers = [int(number) for number in re.findall(r"(?<![\w.-])\d{3,12}\b", refusal.words)]
        limits = [n for n in numbers if _SMALLEST_LIMIT <= n < sent and n not in (400, 422)]
        if limits and refusal.says(r"exclusive|less than(?! or)|<(?!=)") and max(limits) % 2:
            limits = [max(limits) - 1]
        if limits or (sent > _MODEST_LIMIT and refusal.says("too (?:large|high|big)|exceed")):
            yield {"quirks.default_max_tokens": max(limits, default=_MODEST_LIMIT)}


def _reasoning(refusal: _Refusal) -> Offers:
    thought, facts = refusal.plan.thought, refusal.sent.target.facts
    sent = "none" if thought.mode == "off" else thought.effort
    named = [
        effort
        for effort in ("none", *EFFORTS)
        if effort != sent and refusal.says(rf"(?<![\w-]){effort}(?![\w-]| tokens)")
    ]
    known = (facts and facts.efforts) or refusal.plan.vendor.quirks.efforts or _USUAL_EFFORTS
    others = tuple(named or [effort for effort in known if effort != sent])
    if refusal.says("adaptive") and thought.mode == "on":
        yield {"quirks.reasoning_style": "adaptive" if thought.budget else "budget"}
    if refusal.says(_NO_SUCH_FIELD) and not named:
        yield {"quirks.reasoning_style": "fixed"}
    if thought.mode == "off":
        yield {"quirks.reasoning_off": "impossible", "efforts": others}
    elif sent and (named or refusal.says(rf"\b{sent}\b|value")):
        yield {"efforts": (*others, "none") if "none" in known and not named else others}
    if not refusal.says("budget|max_tokens|missing|passed back|expected"):
        yield {"quirks.reasoning_style": "fixed"}


def _temperature(refusal: _Refusal) -> Offers:
    top = refusal.says(
        r"(?:or equal to|at most|<=|between \S+ and|[\[(]0(?:\.0)?,|0\.\.) ?(\d(?:\.\d+)?)"
    )
    if top:
        yield {"quirks.max_temperature": float(top[1])}
    if refusal.says("thinking|reasoning"):
        yield {"quirks.temperature": "without_thinking"}
    yield {"quirks.temperature": "never"}


def _forced_tool(refusal: _Refusal) -> Offers:
    if refusal.plan.tool_choice in ("auto", "none"):
        return
    if refusal.sent.request.tool_choice in ("auto", "none"):
        if (
            refusal.says("think|reason")
            and refusal.plan.vendor.quirks.reasoning_off != "impossible"
        ):
            yield {"quirks.forced_tools": "without_thinking", "quirks.thinks_by_default": True}
        yield {"quirks.forced_tools": "never"}


def _output(refusal: _Refusal) -> Offers:
    if refusal.plan.tools and refusal.says(r"\btools?\b|function call"):
        yield {"quirks.output_beside_tools": "never"}
    if refusal.plan.strict_output and refusal.says(r"strict|invalid.{0,8}schema|\.schema"):
        yield {"quirks.output": "native"}
    yield {"quirks.output": "tool"}


def _markers(refusal: _Refusal) -> Offers:
    if refusal.says(r"\bttl\b"):
        yield {"cache.long_ttl": ""}
    if most := refusal.says(r"(?:maximum of|at most|up to|more than) ([1-9])\b"):
        yield {"cache.max_markers": int(most[1])}
    if refusal.says(r"\btools\b"):
        yield {"cache.marks_tools": False}
    yield {"cache.markers": "none", "cache.promises_hits": False, "cache.long_ttl": ""}


def _always(settings: dict[str, Any]) -> Callable[[_Refusal], Offers]:
    return lambda refusal: iter([settings])


class _Rule(NamedTuple):
    name: str
    subject: str
    # Without offers, the rule is about the reasoning of earlier replies.
    offers: Callable[[_Refusal], Offers] | None
    # Whether its subject sits within the messages or tools, so that an error may point there.
    inside: bool = False


# Where an error names two subjects, the earlier rule is the likelier meant.
_RULES = (
    _Rule(
        "include",
        r"^\W?include\b|\Winclude\W*(?::|is |param)",
        _always({"quirks.asks_for_reasoning": False}),
    ),
    _Rule(
        "replayed_reasoning",
        r"encrypted.?content|invalid_encrypted_content|(?:thought|thinking).?signature"
        r"|signature\b.*\bthinking|thinking\b.*\bsignature|different conversation|\brs_\w+"
        r"|thinking\W+blocks?\b.*modified|reasoning_details|reasoning_content\W*(?:is |:)",
        None,
        inside=True,
    ),
    _Rule(
        "markers",
        r"cache_?control|cache_?point|prompt_cache_(?:breakpoint|options)|prompt caching",
        _markers,
        inside=True,
    ),
    _Rule(
        "tool_changes",
        r"defer_loading|tool_(?:addition|removal|reference)|additional_tools|allowed_tools"
        r"|mid-conversation-tool-changes[\w-]*|inline-tools[\w-]*",
        _always({"quirks.tool_changes": "listed"}),
        inside=True,
    ),
    _Rule(
        "system_messages",
        r"role\W+(?:system|developer)|(?:system|developer)\W+(?:role|messages?)",
        _always({"quirks.system_messages": False}),
        inside=True,
    ),
    _Rule(
        "cache_key",
        r"prompt_cache_key|session_id|x-grok-conv-id",
        _always({"quirks.session_field": "", "quirks.session_header": ""}),
    ),
    _Rule(
        "stream_options", "stream_options|include_usage", _always({"quirks.asks_for_usage": False})
    ),
    _Rule(
        "summary",
        r"(?:reasoning\W)?summar(?:y|ies)|(?:thinking|adaptive)\.display|include_?thoughts",
        _always({"quirks.reasoning_summary": False}),
    ),
    _Rule("temperature", "temperature", _temperature),
    _Rule("tool_choice", r"tool.?choice|forc\w+ (?:tool|function)(?: \w+)?", _forced_tool),
    _Rule(
        "output_schema",
        r"response_?format|json_?schema|text\.format|output_?(?:config\.)?format|outputConfig|strict"
        r"|response.?(?:mime.?type|json.?schema)|structured outputs?|json mode|compiled grammar",
        _output,
    ),
    _Rule(
        "max_tokens",
        r"max_?(?:completion_?|output_?|new_)?tokens|maximum (?:number of )?(?:output )?tokens"
        r"|in the completion|output tokens|" + _PER_MINUTE,
        _token_limit,
    ),
    _Rule("reasoning", r"(?:enable_)?(?:reasoning|thinking)\w*|effort", _reasoning),
)


def lesson_from(error: ProviderError, sent: Encoded, used: Collection[str]) -> Lesson | None:
    """What `error` teaches about the request that was `sent`, by a rule that is not `used`."""
    if not _is_refusal(error):
        return None
    # A model's name may hold any word or number, and a thousands separator would split one.
    words = re.sub(r"(?<=\d),(?=\d{3}\b)", "", _without_name(error.message, sent.target.model))
    rules = [rule for rule in _RULES if _blames(error, words, rule)]
    if not rules or any(_names(sent.request.extra_body, rule.subject) for rule in rules):
        return None
    plan, _ = make_plan(
        sent.request,
        sent.target,
        stream=sent.stream,
        default_cache=sent.cache,
        fallback=sent.fallback,
    )
    refusal = _Refusal(f"{error.param or ''} {words}", plan, sent)
    # The first subject that was sent at all is the one that was refused.
    for rule in rules:
        if lesson := next(
            filter(lambda offer: _changes(offer, sent), _lessons(rule, refusal)), None
        ):
            return None if rule.name in used else lesson
    return None


def _is_refusal(error: ProviderError) -> bool:
    """Whether the vendor turned the request down for what it holds."""
    if error.status is None or isinstance(error, AuthError) or error.partial:
        return False
    too_large = re.search(_PER_MINUTE, error.message, re.IGNORECASE)
    return (
        isinstance(error, InvalidRequestError) or error.status in (400, 404, 422) or bool(too_large)
    )


def _without_name(message: str, model: str) -> str:
    return re.sub(rf"(?<![\w.]){re.escape(model)}(?!\w)", "the model", message)


def _blames(error: ProviderError, words: str, rule: _Rule) -> bool:
    # A tool or a property of the caller's may be called anything, `temperature` included.
    subject = re.compile(rf"(?<!properties\.)(?<![a-z0-9_])(?:{rule.subject})(?![a-z0-9_])", re.I)
    points_inside = POSITION.search(error.param or words) or re.search(_A_TOOL, words)
    if points_inside and not rule.inside:
        return False
    if subject.search(error.param or "") or subject.search(error.code or ""):
        return True
    if error.param and not rule.inside and error.param not in ("model", "messages", "tools"):
        return False
    return bool(subject.search(words) and re.search(_OBJECTS, words, re.IGNORECASE))


def _names(extra_body: object, subject: str) -> bool:
    """Whether the caller's own fields include the subject, in which case the error is theirs."""
    if isinstance(extra_body, Mapping):
        return any(
            re.fullmatch(subject, str(name), re.IGNORECASE) or _names(value, subject)
            for name, value in extra_body.items()
        )
    return isinstance(extra_body, list) and any(_names(item, subject) for item in extra_body)


def _lessons(rule: _Rule, refusal: _Refusal) -> Iterator[Lesson]:
    if rule.offers:
        yield from (Lesson(rule=rule.name, settings=offer) for offer in rule.offers(refusal))
    elif refusal.says(_NO_SUCH_FIELD):
        yield Lesson(rule=rule.name, settings={"quirks.replays_thinking": False})
    else:
        digests = map(state_digest, refusal.sent.request.history)
        yield Lesson(rule=rule.name, stale=tuple(filter(None, digests)))


def _changes(lesson: Lesson, sent: Encoded) -> bool:
    learnt = Learnt().and_also(lesson)
    request, target = learnt.without_stale_reasoning(sent.request), learnt.applied_to(sent.target)
    try:
        mended = encode(
            request, target, stream=sent.stream, default_cache=sent.cache, fallback=sent.fallback
        )
    except ProviderError:
        return False
    return (mended.body, mended.headers) != (sent.body, sent.headers)
