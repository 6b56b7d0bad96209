"""Judges a call against the one before it, by the table of verdicts in docs/caching.md.

Each row of that table is a function here, and `_ROWS` lists them in the same order.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from warmwire.domain.cache.fingerprint import IMAGES, Change, Excerpt
from warmwire.domain.cache.report import CacheReport, Cause, Forecast
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.state import Baseline, Invalidation
from warmwire.domain.cost import Rates
from warmwire.domain.usage import Usage, hit_ratio, reports_cache

# A vendor counts a few framing tokens after the last marker, which the cached prefix lacks.
_FRAMING_TOKENS = 16
_EMPTY_READS_BEFORE_ALARM = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """A request set against its session's baseline, at the moment when it is sent."""

    sent_at: float
    declarations: int = 0
    baseline: Baseline | None = None
    change: Change | None = None
    declared: Sequence[Invalidation] = ()
    excerpt: Excerpt | None = None

    @property
    def expired(self) -> bool:
        return bool(self.baseline and self.baseline.lifetime and self.gap > self.baseline.lifetime)

    @property
    def gap(self) -> float:
        return self.sent_at - self.baseline.refreshed_at if self.baseline else 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """All that a verdict rests on. `marked` says whether the request carried cache markers."""

    comparison: Comparison
    usage: Usage
    rules: CacheRules
    marked: bool
    rates: Rates | None = None

    @property
    def read(self) -> int:
        return self.usage.cache_read_input_tokens or 0

    @property
    def cache_untouched(self) -> bool:
        return not self.read and not self.usage.cache_write_input_tokens

    @property
    def expected(self) -> int:
        return self.comparison.baseline.tokens if self.comparison.baseline else 0

    def miss(self, cause: Cause, reason: str, *, alarm: bool, expected: int = 0) -> CacheReport:
        expected, change = self.expected or expected, self.comparison.change
        lost = max(min(expected, self.usage.input_tokens or 0) - self.read, 0)
        return CacheReport(
            status="miss",
            cause=cause,
            alarm=alarm,
            reason=reason,
            path=change.path if change else None,
            lost_tokens=lost if expected else None,
            lost_cost=lost * self.rates.rewrite if self.rates and expected else None,
        )


def judge(evidence: Evidence) -> CacheReport:
    """The verdict of the first row that applies."""
    report = next(report for row in _ROWS if (report := row(evidence)))
    return replace(report, hit_ratio=hit_ratio(evidence.usage))


def unjudged(reason: str, usage: Usage) -> CacheReport:
    return CacheReport(reason=reason, hit_ratio=hit_ratio(usage))


def forecast(comparison: Comparison) -> Forecast:
    baseline = comparison.baseline
    if not baseline or not baseline.tokens:
        return Forecast(read_tokens=0, reason="nothing is known to be cached yet")
    if (comparison.change or comparison.expired) and (miss := _foreseen_miss(comparison)):
        return miss
    reason = f"the prefix is intact, so {baseline.tokens:,} tokens should be read"
    return Forecast(read_tokens=baseline.tokens, reason=reason)


def _nothing_to_judge(evidence: Evidence) -> CacheReport | None:
    usage, minimum = evidence.usage, evidence.rules.minimum_tokens
    baseline = evidence.comparison.baseline
    if usage.input_tokens is None:
        return CacheReport(reason="the vendor reported no usage")
    if evidence.cache_untouched and minimum and usage.input_tokens < minimum + _FRAMING_TOKENS:
        return CacheReport(reason=f"the prompt is below this model's minimum of {minimum:,} tokens")
    if (
        evidence.rules.promises_hits
        or reports_cache(usage)
        or (baseline and baseline.ever_reported)
    ):
        return None
    return CacheReport(reason="the vendor has not reported any cache counts")


def _markers_ignored(evidence: Evidence) -> CacheReport | None:
    if not (evidence.marked and evidence.rules.promises_hits and evidence.cache_untouched):
        return None
    # Where markers are stripped nothing is ever written, yet the last input could have been read.
    baseline = evidence.comparison.baseline
    reason = "markers were sent but nothing was read or written; a gateway may strip them"
    could_have_read = baseline.input_tokens if baseline else 0
    return evidence.miss("stopped", reason, alarm=True, expected=could_have_read)


def _no_baseline(evidence: Evidence) -> CacheReport | None:
    if evidence.expected:
        return None
    return CacheReport(status="first", reason="no earlier call left a count to compare with")


def _hit(evidence: Evidence) -> CacheReport | None:
    if not evidence.rules.covers(evidence.read, evidence.expected):
        return None
    reason = f"{evidence.read:,} of {evidence.usage.input_tokens:,} input tokens were read"
    return CacheReport(status="hit", reason=reason, lost_tokens=0)


def _foreseen(evidence: Evidence) -> CacheReport | None:
    if not ((why := _foreseen_miss(evidence.comparison)) and why.cause):
        return None
    report = evidence.miss(why.cause, why.reason, alarm=why.cause == "changed")
    return replace(report, offset=why.offset, before=why.before, after=why.after)


def _stopped_reading(evidence: Evidence) -> CacheReport | None:
    baseline = evidence.comparison.baseline
    if evidence.read or evidence.rules.promises_hits or not (baseline and baseline.ever_read):
        return None
    if baseline.empty_reads + 1 < _EMPTY_READS_BEFORE_ALARM:
        return None
    reason = "a cache that used to work has read nothing three times running; check the route"
    return evidence.miss("stopped", reason, alarm=True)


def _vendor_read_less(evidence: Evidence) -> CacheReport:
    counts = f"{evidence.read:,} of {evidence.expected:,} tokens"
    reason = f"the prefix is intact, yet the vendor read only {counts}"
    return evidence.miss("vendor", reason, alarm=evidence.rules.promises_hits)


_ROWS = (
    _nothing_to_judge,
    _markers_ignored,
    _no_baseline,
    _hit,
    _foreseen,
    _stopped_reading,
    _vendor_read_less,
)


def _foreseen_miss(comparison: Comparison) -> Forecast | None:
    """A miss that could be seen coming before the call was sent."""
    if not (found := _foreseen_cause(comparison)):
        return None
    change, seen = comparison.change, comparison.excerpt
    return Forecast(
        cause=found[0],
        reason=found[1],
        read_tokens=0 if comparison.expired else None,
        path=change.path if change else None,
        offset=seen.offset if seen else None,
        before=seen.before if seen else None,
        after=seen.after if seen else None,
    )


def _foreseen_cause(comparison: Comparison) -> tuple[Cause, str] | None:
    if comparison.declared:
        return "declared", f"declared by {', '.join(map(str, comparison.declared))}"
    if comparison.change:
        return _cause_of(comparison.change, comparison.excerpt)
    if comparison.expired:
        pause = f"the entry expired during a pause of {comparison.gap:.0f} s"
        return "expired", f"{pause}; consider cache='long' or keep_warm"
    return None


def _cause_of(change: Change, seen: Excerpt | None) -> tuple[Cause, str]:
    if change.kind == "toolset":
        return "declared", f"the set of tools changed at {change.path}"
    if change.kind == "rewound":
        return "rewound", f"the conversation went back to {change.path}"
    if change.path == IMAGES:
        return "changed", (
            f"{IMAGES} changed: this model rewrites its cached messages when a conversation "
            "gains its first image or loses its last; declare it with record_invalidation"
        )
    where = f" at offset {seen.offset}" if seen else ""
    advice = "keep it stable, or declare it with record_invalidation"
    return "changed", f"{change.path} changed{where} after it was sent; {advice}"
