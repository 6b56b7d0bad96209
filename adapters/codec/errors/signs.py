"""What a vendor's error means, told by its codes and its words.

Hosts share few codes and word one failure in many ways, so each row is a meaning and every way of
saying it that we know. Rows are tried in order, and the first that fits wins.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Sign(NamedTuple):
    """A kind of error, with patterns for the codes and for the words that reveal it."""

    kind: str
    codes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()

    def fits(self, codes: Sequence[str], text: str) -> bool:
        coded = any(re.search(p, code, re.IGNORECASE) for p in self.codes for code in codes)
        return coded or any(re.search(p, text, re.IGNORECASE) for p in self.words)


# It would refuse the same words again, in whatever form they came.
CONTENT_FILTER = Sign(
    "invalid_request",
    codes=("content_?(filter|policy)|data_?inspection|policy_?violation|numbered:(1026|1027)",),
    words=(
        "new_sensitive|(sensitive|inappropriate|unsafe) content|content exists risk",
        "content (management|moderation) policy|(input|prompt|content) was flagged",
        r"(blocked|rejected|flagged) by (\w+ ){0,2}(guardrail|safety|moderation)",
        r"violat\w+ (\w+ ){0,2}(terms|guidelines|usage polic)",
    ),
)

# These outrank the HTTP status. `numbered:` marks a code in the numbering of MiniMax's `base_resp`.
_SIGNS = (
    # More than a whole minute's allowance. It comes as a rate limit, but no wait would let it in.
    Sign("context_overflow", words=("request (is )?too large",)),
    Sign(
        "quota",
        codes=(
            "insufficient_(quota|balance|credit|funds)|credit_balance|arrearage|freeexceeded",
            "^billing_|payment_required|spend(ing)?_limit|usage_limit|budget_exceeded|perday",
            "servicequotaexceeded|exceeded_current_quota|numbered:(1008|2056)",
        ),
        words=("(tokens|requests|models)[ -]per[ -]day",),
    ),
    # A limit that clears within a minute, though some hosts call it a quota.
    Sign(
        "rate_limit",
        words=(
            r"(tokens|requests)[ -]per[ -](min|sec)",
            r"\([tr]pm\)|\b[tr]pm (limit|exc)|(limit|exceeded)\W.{0,20}\b[tr]pm\b",
        ),
    ),
    Sign(
        "quota",
        codes=("quota_(exceeded|exhausted|reached)",),
        words=(
            "(insufficient|not enough|out of|no remaining) (account )?(balance|credit|funds)",
            "(balance|credits?|funds) (is |are |has been |have been )?"
            "(too low|depleted|exhausted|insufficient|not enough|used up)",
            "(used|exhausted|depleted) (up )?(all )?(of )?(your |its )?(available )?credits",
            "(doesn't|does not|don't|do not) have (any|enough) credits|requires more credits",
            "api usage limits|(usage|spend|spending|billing) (hard )?(limit|cap)",
            "(daily|weekly|monthly) (\\w+ ){0,2}(limit|quota|credits|budget)",
            "budget (has been )?exceeded|failed_precondition.*billing",
        ),
    ),
    Sign(
        "rate_limit",
        codes=(
            "rate_?limit|too_?many_?requests|^throttl|resource_exhausted|modelnotready",
            "slow_?down|(flex|resource)_unavailable",
            "numbered:(1002|1039|1041|2045)",
        ),
    ),
    Sign(
        "context_overflow",
        codes=("context_(length|window)_exceeded|exceed_context_size|request_too_large",),
        words=(
            "(prompt|input|conversation) (is )?too long|too many (input|prompt) tokens",
            "(input|prompt) token count|number of tokens allowed|range of input length",
            "maximum (context|prompt|model) length|exceeded model token limit",
            "(input|prompt) (tokens?|length)( limit)?( \\(?\\d+\\)?)? exceed",
            "context (window|length|size)( limit)? (is |was |has been )?exceed",
            "(exceed\\w*|(longer|greater) than) (\\S+ ){0,3}context (window|size|limit|length)",
            "reduce the length of (the|your) (messages|prompt|input)",
        ),
    ),
    Sign(
        "auth",
        codes=(
            "^authentication_|^permission_|unauthenticated|unauthorized|accessdenied",
            "api_?key_?invalid|invalid_?api_?key|unrecognizedclient|expiredtoken",
            "invalid_?auth\\w*token|^aadsts\\d|numbered:(1004|2049)",
        ),
        words=(
            "(incorrect|invalid|wrong|missing|expired|no) (x-)?api[ _-]?key",
            "api[ _-]?key (is |has |has been )?(not valid|invalid|incorrect|expired|revoked)",
            "tenant provided in token|token tenant .{0,80}does not match",
            "(access|bearer|security|auth\\w*) token (included in the request )?"
            "(is |has )(not valid|invalid|expired|missing)",
        ),
    ),
    Sign(
        "overloaded",
        codes=("overloaded|^unavailable$|service_?unavailable|no_capacity|capacity_exceeded",),
    ),
    Sign("not_found", codes=("^(?!image|file|tool).*not_?found",)),
    # The vendor could not read the call that its model wrote.
    Sign(
        "malformed_tool_args",
        codes=("tool_use_failed",),
        words=("(failed to parse|error parsing) tool call|tool call validation failed",),
    ),
    CONTENT_FILTER,
    Sign("invalid_request", codes=("numbered:(1042|2013)",)),
)

# These words can turn up in any complaint about a request, so they count only where the status
# tells nothing: a plain 500, or a failure inside a 200.
_HINTS = (
    Sign("rate_limit", words=("rate[ -]limit|too many requests",)),
    Sign("overloaded", words=("overloaded|(at|over|no) capacity|(server|service) is (too )?busy",)),
    Sign("auth", words=("unauthorized|not authorized|authentication fail",)),
    Sign("invalid_request", words=("invalid (param|request)",)),
)

_BLAMES_THE_REQUEST = Sign(
    "invalid_request", codes=("^invalid_|^bad_?request|validationexception|policy",)
)
# Without a status to say otherwise, a code about an image or a region is about the request.
_ABOUT_THE_INPUT = Sign("invalid_request", codes=("image|residency",))

_BY_STATUS = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    408: "server",
    413: "context_overflow",
    424: "server",
    429: "rate_limit",
    498: "overloaded",
    503: "overloaded",
    529: "overloaded",
}


def kind_of(codes: Sequence[str], text: str, status: int | None) -> str:
    """The kind of an error. `status` is `None` for a failure inside a 200 that names none."""
    if kind := _first_fit(_SIGNS, codes, text):
        return kind
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if (status and status < 500) or _BLAMES_THE_REQUEST.fits(codes, text):
        return "invalid_request"
    hints = _HINTS if status else (*_HINTS, _ABOUT_THE_INPUT)
    return _first_fit(hints, codes, text) or "server"


def is_final(kind: str, codes: Sequence[str], text: str) -> bool:
    """Whether the same request is sure to fail again, even if the vendor invites a retry."""
    if kind == "invalid_request":
        return _first_fit((*_SIGNS, _BLAMES_THE_REQUEST), codes, text) is not None
    return kind in ("quota", "context_overflow", "auth", "malformed_tool_args")


def _first_fit(signs: Sequence[Sign], codes: Sequence[str], text: str) -> str | None:
    return next((sign.kind for sign in signs if sign.fits(codes, text)), None)
