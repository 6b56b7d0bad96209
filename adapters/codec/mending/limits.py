"""Finds a token limit that a vendor will take, from the numbers in its refusal of ours."""

from collections.abc import Iterator

from warmwire.adapters.codec.mending.refusal import Refusal

_PER_MINUTE = r"too large.*(?:per min|\bTPM\b)"
_USED_UP = r"\bused\b|reached|exhausted"
_SHARED_LIMIT = (
    _PER_MINUTE + r"|max_model_len|context (?:length|limit|size|window)(?: is| of|:)| \+ |in total"
)
_ABOUT_THIS_PROMPT = (
    r"\binput\b(?! should)|prompt|remain|\bleft\b|available|\broom\b|context |this (?:request|call)"
)
# A smaller number in an error is something else, and a vendor that names none may take the larger.
_SMALLEST_LIMIT, MODEST_LIMIT = 256, 4096


def totals_in(refusal: Refusal) -> set[int]:
    """The numbers that can be our limit, alone or with the prompt, which has few tokens a byte."""
    sent = refusal.plan.max_tokens
    return {n for n in refusal.numbers if sent <= n <= sent + len(refusal.sent.body)}


def lower_limits(refusal: Refusal) -> Iterator[tuple[int, bool]]:
    """Token limits, each with whether it holds whatever the prompt's size and the balance."""
    sent, error = refusal.plan.max_tokens, refusal.error
    if error.kind == "rate_limit" and not refusal.says(rf"max\w+tokens\D{{0,12}}{sent}\b"):
        return  # A wait will let the same request in.
    if error.kind == "quota" and refusal.says(_USED_UP) and not refusal.says(rf"max|\b{sent}\b"):
        return  # Its numbers are an allowance, and not what is left of one.
    named = {n for n in refusal.numbers if n >= _SMALLEST_LIMIT} - {sent, error.status}
    if named and (refusal.says(_SHARED_LIMIT) or error.kind == "context_overflow"):
        limit, is_general = _share_of_limit(refusal, refusal.numbers - {sent})
    else:
        limit = _output_limit(refusal, named)
        is_general = error.kind not in ("quota", "rate_limit") and not refusal.says(
            _ABOUT_THIS_PROMPT
        )
    if limit and limit < sent:
        yield limit, is_general


def _output_limit(refusal: Refusal, named: set[int]) -> int | None:
    if limit := max((n for n in named if n < refusal.plan.max_tokens), default=None):
        ends_a_range = limit % 2 and refusal.says(rf"{limit}(?:\)| \(exclusive)")
        is_excluded = ends_a_range or refusal.says(rf"(?:less than|below|<) ?{limit}\b")
        return limit - 1 if is_excluded else limit
    is_too_high = refusal.says("too (?:large|high|big|long)|exceed|range|reduce|lower")
    return MODEST_LIMIT if is_too_high and not named and refusal.error.kind != "quota" else None


def _share_of_limit(refusal: Refusal, named: set[int]) -> tuple[int | None, bool]:
    """A quarter of a limit that input and output share, unless the input is what breaks it."""
    sent = refusal.plan.max_tokens
    found = refusal.says(r"[<>]=? ?(\d{3,12})") or refusal.says(
        r"(?:limit|length|size|window|_len)\D{0,12}(\d{3,12})"
    )
    totals = totals_in(refusal)
    limit = int(found[1]) if found and int(found[1]) != sent else max(named - totals, default=0)
    largest = max(named - {limit}, default=0)
    is_total = largest in totals or refusal.says(rf"(?:requested|total)\D{{0,16}}{largest}")
    room = limit - (largest - sent if largest > limit and is_total else largest)
    if room < limit // 8:
        return None, False
    # The limit that was sent is wrong for every prompt only if it leaves room for none.
    return min(limit // 4, room), room >= limit // 4 and sent >= limit
