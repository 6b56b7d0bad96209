"""Judges a call against the one before it. In each function the first rule that applies decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from warmwire.domain.cache.fingerprint import IMAGES, Change, Excerpt
from warmwire.domain.cache.report import CacheReport, Cause, Forecast
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.state import Baseline, Invalidation
from warmwire.domain.cost import Rates
from warmwire.domain.usage import Usage, hit_ratio

# A vendor counts a few framing tokens after the last marker, which the cached prefix lacks.
_FRAMING_TOKENS = 16
_EMPTY_READS_BEFORE_ALARM = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Outlook:
    """How things stood when a call was sent."""

    sent_at: float
    generation: int
    baseline: Baseline | None
    change: Change | None
    declared: Sequence[Invalidation]
    excerpt: Excerpt | None = None

    @property
    def expired(self) -> bool:
        return bool(self.baseline and self.baseline.lifetime and self.gap > self.baseline.lifetime)

    @property
    def gap(self) -> float:
        return self.sent_at - self.baseline.refreshed_at if self.baseline else 0.0


def unjudged(reason: str, usage: Usage) -> CacheReport:
    return CacheReport(reason=reason, hit_ratio=hit_ratio(usage))


def forecast(outlook: Outlook) -> Forecast:
    baseline = outlook.baseline
    if not baseline or not baseline.tokens:
        return Forecast(read_tokens=0, reason="nothing is known to be cached yet")
    reason = f"the prefix is intact, so {baseline.tokens:,} tokens should be read"
    expected = Forecast(read_tokens=baseline.tokens, reason=reason)
    return (_explain(outlook) if outlook.change or outlook.expired else None) or expected


def judge(
    outlook: Outlook, usage: Usage, rules: CacheRules, *, marked: bool, rates: Rates | None
) -> CacheReport:
    baseline = outlook.baseline
    read = usage.cache_read_input_tokens or 0
    inert = not read and not usage.cache_write_input_tokens
    if reason := _why_unjudged(baseline, usage, rules, inert):
        return unjudged(reason, usage)

    stripped = marked and rules.promises_hits and inert
    # Where markers are stripped nothing is ever written, yet the last input could have been read.
    expected = (baseline.tokens or stripped * baseline.input_tokens) if baseline else 0
    lost = max(min(expected, usage.input_tokens or 0) - read, 0)
    miss = CacheReport(
        status="miss",
        path=outlook.change.path if outlook.change else None,
        lost_tokens=lost if expected else None,
        lost_cost=lost * rates.rewrite if rates and expected else None,
        hit_ratio=hit_ratio(usage),
    )
    if stripped:
        reason = "markers were sent but nothing was read or written; a gateway may strip them"
        return replace(miss, cause="stopped", alarm=True, reason=reason)
    if not baseline or not expected:
        reason = "no earlier call left a count to compare with"
        return CacheReport(status="first", reason=reason, hit_ratio=miss.hit_ratio)
    if rules.covers(read, expected):
        reason = f"{read:,} of {usage.input_tokens:,} input tokens were read"
        return CacheReport(status="hit", reason=reason, lost_tokens=0, hit_ratio=miss.hit_ratio)
    if why := _explain(outlook):
        return replace(
            miss,
            cause=why.cause,
            alarm=why.cause == "changed",
            reason=why.reason,
            offset=why.offset,
            before=why.before,
            after=why.after,
        )
    dried_up = not read and baseline.empty_reads + 1 >= _EMPTY_READS_BEFORE_ALARM
    if dried_up and baseline.ever_read and not rules.promises_hits:
        reason = "a cache that used to work has read nothing three times running; check the route"
        return replace(miss, cause="stopped", alarm=True, reason=reason)
    reason = f"the prefix is intact, yet the vendor read only {read:,} of {expected:,} tokens"
    return replace(miss, cause="vendor", alarm=rules.promises_hits, reason=reason)


def _why_unjudged(
    baseline: Baseline | None, usage: Usage, rules: CacheRules, inert: bool
) -> str | None:
    if usage.input_tokens is None:
        return "the vendor reported no usage"
    if (
        inert
        and rules.minimum_tokens
        and usage.input_tokens < rules.minimum_tokens + _FRAMING_TOKENS
    ):
        return f"the prompt is below this model's minimum of {rules.minimum_tokens:,} tokens"
    if not (rules.promises_hits or reports_cache(usage) or (baseline and baseline.ever_reported)):
        return "the vendor has not reported any cache counts"
    return None


def reports_cache(usage: Usage) -> bool:
    return (usage.cache_read_input_tokens, usage.cache_write_input_tokens) != (None, None)


def _explain(outlook: Outlook) -> Forecast | None:
    """A reason for a miss that was known before the call was sent."""
    change, seen = outlook.change, outlook.excerpt
    cause: Cause
    if outlook.declared:
        cause, reason = "declared", f"declared by {', '.join(map(str, outlook.declared))}"
    elif change and change.kind == "toolset":
        cause, reason = "declared", f"the set of tools changed at {change.path}"
    elif change and change.kind == "rewound":
        cause, reason = "rewound", f"the conversation went back to {change.path}"
    elif change and change.path == IMAGES:
        cause = "changed"
        reason = (
            f"{IMAGES} changed: this model rewrites its cached messages when a conversation "
            "gains its first image or loses its last; declare it with record_invalidation"
        )
    elif change:
        where = f" at offset {seen.offset}" if seen else ""
        cause = "changed"
        reason = (
            f"{change.path} changed{where} after it was sent; "
            "keep it stable, or declare it with record_invalidation"
        )
    elif outlook.expired:
        cause = "expired"
        reason = (
            f"the entry expired during a pause of {outlook.gap:.0f} s; "
            "consider cache='long' or keep_warm"
        )
    else:
        return None
    return Forecast(
        cause=cause,
        reason=reason,
        read_tokens=0 if outlook.expired else None,
        path=change.path if change else None,
        offset=seen.offset if seen else None,
        before=seen.before if seen else None,
        after=seen.after if seen else None,
    )
