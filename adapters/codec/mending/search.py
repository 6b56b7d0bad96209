"""Searches for a request that a vendor will take, in place of one that it refused.

The choices that the error points at are the suspects, the surest first. Each offers its plainer
equivalents, and an offer counts only if it makes a request that has not been sent yet. So nothing
is tried for a field that was not there, or for a value that was the caller's own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

from warmwire.adapters.codec.errors import CONTENT_FILTER
from warmwire.adapters.codec.mending import remedies
from warmwire.adapters.codec.mending.choices import CHOICES, Choice
from warmwire.adapters.codec.mending.circumstances import THOUGHTLESS_LOOP
from warmwire.adapters.codec.mending.lessons import Lesson, ModelLessons
from warmwire.adapters.codec.mending.refusal import (
    BY_CONDITION,
    BY_FIELD,
    BY_PARAM,
    BY_WORD,
    NO_SUCH_FIELD,
    Refusal,
)
from warmwire.adapters.codec.request import Encoded, encode
from warmwire.adapters.codec.vendors import BUILT_IN
from warmwire.domain.errors import ProviderError

_REFUSALS = ("invalid_request", "not_found")
_NO_SUCH_MODEL = r"model\b.{0,100}(?:not exist|not found)"
# These are about what the model wrote this once, whatever their status.
_BAD_GENERATION = r"failed_generation|validate_failed|generated json"
_IS_DELIBERATE = (
    rf"{NO_SUCH_FIELD}|(?:not |n't |un|dis)(?:support|allow)|\bmust\b|should be|invalid value"
    r"|out of range|(?:type|value|validation)error"
)
_POINTS_INSIDE = r"\b(?:messages|input|contents|tools)(?:\[|[./]\d)|for function"
_THE_CALLERS = (
    r"image|audio|video|\bpdf|\bdocuments?\b|\bfile|safety|policy|moderat|\bprompt\b|\btools?\b"
    r"|\b(?:invalid|unknown|unsupported|no such|valid) model|\bmodel (?:id|name)|decommission"
)


class Search:
    """One call's search. It remembers what has been sent, so that nothing is tried twice."""

    def __init__(self) -> None:
        self._tried: set[int] = set()
        self._has_guessed = False

    def lessons_from(self, error: ProviderError, sent: Encoded) -> Iterator[Lesson]:
        """What might satisfy the vendor, the likeliest first."""
        refusal = Refusal(error, sent)
        if not _may_be_mended(refusal):
            return
        self._tried.add(_digest(sent))
        suspects = _suspects(refusal)
        if _blames_extra_body(refusal, suspects):
            return
        last_resorts: dict[str, Lesson] = {}
        for choice in suspects:
            for offer in choice.remedy(refusal):
                if self._is_new(offer, sent):
                    yield (lesson := _narrowed(offer, choice, refusal))
                    if lesson.reach == "model" and not choice.inside:
                        last_resorts[choice.name] = lesson
        # The same words may stand for several faults at once.
        if len(last_resorts) > 1:
            yield reduce(Lesson.joined_with, last_resorts.values())
        if not self._has_guessed and _is_a_riddle(refusal, suspects):
            self._has_guessed = True
            yield from self._guess(refusal)

    def _guess(self, refusal: Refusal) -> Iterator[Lesson]:
        guess = remedies.plainest(refusal)
        if self._is_new(guess, refusal.sent):
            # Nothing says which part helped, so the full request is tried again from time to time.
            when = refusal.circumstances & {"tools", "streamed", "unstreamed", "output_schema"}
            yield replace(guess, choice="plainest", when=when, is_exception=True, lapses=True)

    def _is_new(self, lesson: Lesson, sent: Encoded) -> bool:
        try:
            digest = _digest(encode(ModelLessons((lesson,)).applied_to(sent.ask)))
        except ProviderError:
            return False
        is_new = digest not in self._tried
        self._tried.add(digest)
        return is_new


def _digest(encoded: Encoded) -> int:
    return hash((encoded.body, *encoded.headers.items()))


def _may_be_mended(refusal: Refusal) -> bool:
    error = refusal.error
    if error.status is None or (error.partial and error.partial.message.content):
        return False
    code = error.code or ""
    is_final = refusal.says(f"{_NO_SUCH_MODEL}|{_BAD_GENERATION}") or "validate_failed" in code
    return not (is_final or CONTENT_FILTER.fits([code], error.message))


def _suspects(refusal: Refusal) -> dict[Choice, int]:
    """The choices that an error points at, each with how surely, the surest first."""
    kind = refusal.error.kind
    # Some hosts refuse with a 500, or with no status inside a stream.
    usual = kind in _REFUSALS or kind == "server"
    ranked = [
        (choice, rank)
        for choice in CHOICES
        if (usual or kind in choice.also) and (rank := _rank(choice, refusal)) is not None
    ]
    return dict(sorted(ranked, key=lambda suspect: suspect[1]))


def _rank(choice: Choice, refusal: Refusal) -> int | None:
    rank = refusal.points_at(choice.fields.split(), choice.values(refusal))
    if refusal.error.kind == "server" and not (rank is not None and refusal.says(_IS_DELIBERATE)):
        return None
    if rank == BY_CONDITION and not choice.inside:
        # Of two things that do not go together, ours gives way if a lesson can name the other.
        others = refusal.named_circumstances - {choice.name}
        rank = rank if others else None
    if choice.inside:
        # Every path into a message goes through `content`, whatever it is about.
        return BY_FIELD if (choice.name, rank) == ("content", BY_PARAM) else rank
    # A tool or a property of the caller's may be called anything, `temperature` included.
    if rank != BY_PARAM and (refusal.says(_POINTS_INSIDE) or refusal.param not in ("", "tools")):
        return None
    return rank


def _blames_extra_body(refusal: Refusal, suspects: dict[Choice, int]) -> bool:
    """Whether the error points at one of the caller's own fields more surely than at ours."""
    extra_body = refusal.request.extra_body or {}
    surest = min(suspects.values(), default=BY_CONDITION)
    rank = refusal.points_at(map(str, extra_body))
    # Gateways say "provider" and "user" of any failure.
    if rank is not None and rank <= surest and (rank < BY_WORD or not suspects):
        return True
    own = {name.replace("_", "").lower() for name in _names_in(extra_body)}
    fields = (choice.fields for choice in suspects if suspects[choice] == surest)
    return not own.isdisjoint(" ".join(fields).replace("_", "").split())


def _names_in(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _names_in(item)


def _is_a_riddle(refusal: Refusal, suspects: dict[Choice, int]) -> bool:
    """Whether a host with no record has refused without naming anything."""
    error = refusal.error
    if refusal.sent.ask.target.vendor.id in BUILT_IN or refusal.sent.ask.refresh:
        return False
    is_plain_refusal = error.kind == "invalid_request" and error.status in (200, 400, 422)
    # The names of what is inside a request are everyday words too: content, format, role.
    is_known = any(
        not one.inside or rank not in (BY_WORD, BY_CONDITION) for one, rank in suspects.items()
    )
    is_named = is_known or refusal.param or refusal.says(f"{_POINTS_INSIDE}|{_THE_CALLERS}")
    return is_plain_refusal and not is_named


def _narrowed(offer: Lesson, choice: Choice, refusal: Refusal) -> Lesson:
    """`offer` as a lesson that goes no further than the refusal."""
    named = offer.when
    # Some settings state a condition of their own, and what is inside a prefix has to stay steady.
    if not choice.inside and (choice.is_wanted or choice.name == "max_tokens"):
        is_stated = "without_thinking" in offer.settings.values()
        named |= refusal.named_circumstances - {choice.name, "reasoning" if is_stated else ""}
    # What the caller asked for may have been refused for a reason that the error leaves out.
    unsaid: set[str] = set()
    if choice.is_wanted and not (offer.when or refusal.says(NO_SUCH_FIELD)):
        gives_up_thinking = offer.settings.get("quirks.reasoning_style") == "fixed"
        unsaid = {"tools", THOUGHTLESS_LOOP} if gives_up_thinking else {"tools"}
    may_be_chance = refusal.error.kind == "server"
    return replace(
        offer,
        choice=choice.name,
        when=named | (refusal.circumstances & unsaid),
        is_exception=bool(named),
        reach="session" if choice.name == "markers" and offer.reach == "model" else offer.reach,
        lapses=offer.lapses or choice.costs_money or may_be_chance,
    )
