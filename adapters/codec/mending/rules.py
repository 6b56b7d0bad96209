"""Understands a vendor's refusal of something that warmwire chose, and says what to send instead.

Each rule names its subject, as a pattern for the error's `param`, `code` or words, and offers
lessons that might satisfy the vendor. An offer is taken only if it changes what is sent. So a rule
never fires on a choice that was the caller's, or on a field that was not there.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from warmwire.adapters.codec.mending import remedies
from warmwire.adapters.codec.mending.lessons import Lesson, ModelLessons, state_digest
from warmwire.adapters.codec.mending.positions import POSITION
from warmwire.adapters.codec.mending.remedies import NO_SUCH_FIELD, PER_MINUTE, Offers, Refusal
from warmwire.adapters.codec.request import Encoded, encode, make_plan
from warmwire.domain.errors import ProviderError

_Teach = Callable[[str, Refusal], Iterator[Lesson]]


class _Rule(NamedTuple):
    name: str
    subject: str
    teach: _Teach
    # Whether its subject sits within the messages or tools, so that an error may point there.
    inside: bool = False
    # The kinds of error that such a refusal comes as, besides those of any refusal.
    also: tuple[str, ...] = ()


def _one_of(offers: Callable[[Refusal], Offers]) -> _Teach:
    return lambda rule, refusal: (Lesson(rule=rule, settings=offer) for offer in offers(refusal))


def _setting(*, costs_money: bool = False, **quirks: Any) -> _Teach:
    settings = {f"quirks.{name}": value for name, value in quirks.items()}
    return lambda rule, _: iter([Lesson(rule=rule, settings=settings, costs_money=costs_money)])


def _fewer_markers(rule: str, refusal: Refusal) -> Iterator[Lesson]:
    place = refusal.says(r"\b(?:messages|input|contents)[./\[](\d+)")
    # A host that knows no markers at all objects to the first that it meets.
    in_a_message = place and not (place[1] == "0" and refusal.says(NO_SUCH_FIELD))
    for offer in remedies.fewer_markers(refusal):
        reach: Any = "block" if in_a_message and "cache.markers" in offer else "session"
        yield Lesson(rule=rule, settings=offer, reach=reach, costs_money=True)


def _lower_limit(rule: str, refusal: Refusal) -> Iterator[Lesson]:
    for limit, is_general in remedies.lower_limit(refusal):
        settings = {"quirks.default_max_tokens": limit}
        yield Lesson(rule=rule, settings=settings, reach="model" if is_general else "call")


def _without_old_reasoning(rule: str, refusal: Refusal) -> Iterator[Lesson]:
    if refusal.says(NO_SUCH_FIELD):
        yield Lesson(rule=rule, settings={"quirks.replays_thinking": False})
    elif not refusal.says("missing|passed back|must start with"):
        digests = map(state_digest, refusal.sent.ask.request.history)
        yield Lesson(rule=rule, stale=tuple(filter(None, digests)))


_LIMIT_FIELD = r"max_?(?:completion_?|output_?|new_)?tokens"
# Where an error names two subjects, the earlier rule is the likelier meant.
_RULES = (
    _Rule("include", r"^include|include(?=\W*(?::|is |param))", _setting(asks_for_reasoning=False)),
    _Rule(
        "replayed_reasoning",
        r"(?:invalid_)?encrypted.?content|(?:thought|thinking).?signature|different conversation"
        r"|signature\b.*\bthinking|thinking\W+blocks?|redacted_thinking|rs_\w+"
        r"|reasoning_(?:details|content)|messages\b.*\Wreasoning(?![.\w])",
        _without_old_reasoning,
        inside=True,
    ),
    _Rule(
        "markers",
        r"cache_?control|cache_?point|prompt_cache_(?:breakpoint|options)|prompt caching",
        _fewer_markers,
        inside=True,
        also=("auth",),
    ),
    _Rule(
        "tool_changes",
        r"defer_loading|tool_(?:addition|removal|reference)|additional_tools|allowed_tools"
        r"|mid-conversation-tool-changes[\w-]*|inline-tools[\w-]*",
        _setting(tool_changes="listed", costs_money=True),
        inside=True,
    ),
    _Rule(
        "system_messages",
        r"role\W+(?:system|developer)|(?:system|developer)\W+(?:role|messages?)",
        _setting(system_messages=False),
        inside=True,
    ),
    _Rule(
        "cache_key",
        "prompt_cache_key|session_id|x-grok-conv-id",
        _setting(session_field="", session_header="", costs_money=True),
    ),
    _Rule("stream_options", "stream_options|include_usage", _setting(asks_for_usage=False)),
    _Rule(
        "summary",
        r"summar(?:y|ies)|(?:thinking|adaptive)\.display|include_?thoughts",
        _setting(reasoning_summary=False),
    ),
    _Rule("temperature", "temperature", _one_of(remedies.other_temperature)),
    _Rule("tool_choice", r"tool.?choice|forc\w+ (?:tool|function)", _one_of(remedies.no_forcing)),
    _Rule(
        "output_schema",
        r"response_?format|json_?schema|text\.format|output_?(?:config\.)?format|outputConfig|strict"
        r"|response.?(?:mime.?type|json.?schema)|structured outputs?|json mode|compil\w+",
        _one_of(remedies.other_output),
    ),
    _Rule("max_tokens_field", _LIMIT_FIELD, _one_of(remedies.other_limit_field)),
    _Rule(
        "max_tokens",
        rf"{_LIMIT_FIELD}|max_gen_len|max(?:imum)? (?:output )?tokens|output tokens"
        rf"|in the (?:completion|output)|{PER_MINUTE}",
        _lower_limit,
        also=("context_overflow",),
    ),
    _Rule(
        "reasoning",
        # "Not while thinking" objects to something else.
        r"(?<!-)(?<!when )(?<!with )(?<!while )(?<!with reasoning.)"
        r"(?:(?:enable_)?(?:reasoning|think)\w*|effort)",
        _one_of(remedies.other_reasoning),
    ),
)

_REFUSALS = ("invalid_request", "not_found")
_NO_SUCH_MODEL = r"model\b.{0,100}(?:not exist|not found)"
# These are about what the model wrote this once, whatever their status.
_BAD_GENERATION = r"failed_generation|validate_failed|generated json"
# Without a `param`, naming a field is not enough: the error must also object to it.
_OBJECTS = (
    r"\b(?:not|cannot|only|must|should|too|no longer)\b|n't\b|unsupported|unknown|unrecogni|[<>\[]"
    r"|unexpected|unavailable|invalid|incompatible|extra|deprecated|exceed|mandatory|required"
    r"|forbidden|range|at most|maximum|different|corrupt|expected|no endpoints"
)
# Links, ids and codes can hold any word or number, and a thousands separator would split one.
_NOISE = r"https?://\S+|request.?id\W+\S+|<\d{3}>|\(\d{4}\)$|(?<=\d),(?=\d{3}\b)"


def lesson_from(error: ProviderError, sent: Encoded, used: Collection[str]) -> Lesson | None:
    """What `error` teaches about the request that was `sent`, by a rule that is not `used`."""
    if error.status is None or error.partial or _says(f"{error.code} {error}", _BAD_GENERATION):
        return None
    words, param = _words_of(error, sent), _param_of(error)
    rules = [rule for rule in _RULES if _blames(rule, error, param, words)]
    if not rules or _is_the_callers(sent.ask.request.extra_body or {}, f"{param} {words}", rules):
        return None
    plan, _ = make_plan(sent.ask)
    refusal = Refusal(f"{param} {words}", plan, sent)
    # Of the subjects that the error names, the first that was sent at all is the one refused.
    offers = (lesson for rule in rules for lesson in rule.teach(rule.name, refusal))
    lesson = next((offer for offer in offers if _changes(offer, sent)), None)
    return lesson if lesson and lesson.rule not in used else None


def is_repeat(error: ProviderError, earlier: ProviderError) -> bool:
    """Whether two errors say the same, numbers and ids aside."""
    first, second = (re.sub(r"\w*\d\w*", "", e.message) for e in (error, earlier))
    return (error.kind, error.param, first) == (earlier.kind, earlier.param, second)


def _says(text: str, pattern: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


def _words_of(error: ProviderError, sent: Encoded) -> str:
    model = rf"(?<![\w.]){re.escape(sent.ask.target.model)}(?!\w)"
    return re.sub(f"{_NOISE}|{model}", "", error.message, flags=re.IGNORECASE)


def _param_of(error: ProviderError) -> str:
    """The field that is blamed, unless the vendor filled that in with something too wide."""
    param = error.param or ""
    return "" if re.fullmatch(r"(?i)none|null|\w*error|model|messages|input", param) else param


def _blames(rule: _Rule, error: ProviderError, param: str, words: str) -> bool:
    if error.kind not in (*_REFUSALS, *rule.also) or _says(words, _NO_SUCH_MODEL):
        return False
    # A tool or a property of the caller's may be called anything, `temperature` included.
    points_inside = POSITION.search(param or words) or _says(words, r"\btools\[|for function")
    if points_inside and not rule.inside:
        return False
    subject = rf"(?<!properties\.)(?<![a-z0-9_])(?:{rule.subject})(?![a-z0-9_])"
    if _says(param, subject) or _says(error.code or "", subject):
        return True
    blames_another_field = param and param != "tools" and not rule.inside
    return not blames_another_field and _says(words, subject) and _says(words, _OBJECTS)


def _is_the_callers(extra_body: Mapping[str, Any], words: str, rules: Collection[_Rule]) -> bool:
    """Whether the error names one of the caller's own fields, or these hold a rule's subject."""
    if any(_says(words, rf"\b{re.escape(str(name))}\b") for name in extra_body):
        return True
    names = list(_names_in(extra_body))
    return any(re.fullmatch(rule.subject, name, re.I) for rule in rules for name in names)


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names_in(item)


def _changes(lesson: Lesson, sent: Encoded) -> bool:
    try:
        mended = encode(ModelLessons((lesson,)).applied_to(sent.ask))
    except ProviderError:
        return False
    return (mended.body, mended.headers) != (sent.body, sent.headers)
