"""Judges a call against the one before it, by the first row of a table that applies.

`_ROWS` lists that table's rows in order, each as a function. The rows that can be known before a
call is sent share `_foreseen`, which asks `foresight`.
"""

from dataclasses import dataclass, replace
from decimal import Decimal

from warmwire.domain.cache.comparison import Comparison, is_side_call
from warmwire.domain.cache.fingerprint import IMAGES
from warmwire.domain.cache.foresight import can_miss, foreseen_miss
from warmwire.domain.cache.report import CacheReport, Cause
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cost import Rates
from warmwire.domain.usage import Usage, hit_ratio, reports_cache

# A vendor counts a few framing tokens after the last marker, which the cached prefix lacks.
_FRAMING_TOKENS = 16
# Where a log counts no writes, the last prompt's size is only a guess at what was cached. Hosts
# store whole blocks, of up to 1,024 tokens, and may leave out the end of the last message.
_UNCACHED_TAIL = 1024 + 128
# A cache that promises no lifetime seldom keeps an entry through a longer pause, in seconds.
_LONG_PAUSE = 3600
_MISSES_BEFORE_ALARM = 3
# A best-effort cache may take a few calls to start.
_UNREAD_BEFORE_ALARM = 5
# A marker finds an entry about this many messages back, and no further.
_LOOKBACK = 10
# What a vendor's reason for a miss says was changed. Its other reasons name no cause.
_BY_VENDOR_REASON: dict[str | None, tuple[Cause, str]] = {
    "tools_changed": ("changed", "the tools changed"),
    "system_changed": ("changed", "the system prompt changed"),
    "messages_changed": ("changed", "an earlier message changed"),
    "model_changed": ("switched", "the model was switched"),
}


@dataclass(slots=True, kw_only=True)
class Evidence:
    """All that a verdict rests on. `marked` says whether the request carried cache markers."""

    comparison: Comparison
    usage: Usage
    rules: CacheRules
    marked: bool
    # The share of the request that lies before its last marker.
    marked_share: float = 1
    rates: Rates | None = None
    ran_server_tools: bool = False
    # False for a log that kept a call's counts but not its request.
    request_known: bool = True
    vendor_reason: str | None = None
    price_multiple: Decimal = Decimal(1)

    @property
    def read(self) -> int:
        return self.usage.cache_read_input_tokens or 0

    @property
    def cache_untouched(self) -> bool:
        return not self.read and not self.usage.cache_write_input_tokens

    @property
    def lacks_markers(self) -> bool:
        return self.request_known and self.rules.needs_markers and not self.marked

    @property
    def expected(self) -> int:
        return self.comparison.baseline.tokens if self.comparison.baseline else 0

    def miss(self, cause: Cause, reason: str, *, alarm: bool, expected: int = 0) -> CacheReport:
        expected, change = expected or self.expected, self.comparison.change
        if expected > (self.usage.input_tokens or 0) and cause == "changed":
            reason += f" (the entry left behind holds {expected:,} tokens)"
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
    for row in _ROWS:
        if report := row(evidence):
            break
    else:
        report = _vendor_read_less(evidence)
    # A vendor compares requests and not reads, so it may name a difference beside a good read.
    if report.status == "hit":
        return report
    said = evidence.vendor_reason
    return replace(
        report,
        reason=f"{report.reason} (the vendor says: {said})" if said else report.reason,
        hit_ratio=hit_ratio(evidence.usage),
        vendor_reason=said,
        price_multiple=evidence.price_multiple,
    )


def unjudged(reason: str, usage: Usage) -> CacheReport:
    return CacheReport(reason=reason, hit_ratio=hit_ratio(usage))


def _never_reads(evidence: Evidence) -> CacheReport | None:
    comparison, rules, usage = evidence.comparison, evidence.rules, evidence.usage
    if evidence.lacks_markers and evidence.cache_untouched and not evidence.expected:
        limit, advice = _MISSES_BEFORE_ALARM, "send cache markers, as a Tap's mark=True does"
    elif rules.promises_hits or (comparison.baseline and comparison.baseline.ever_read):
        return None
    else:
        limit, advice = _UNREAD_BEFORE_ALARM, "check the route, and that this model has a cache"
    repeat, cached = comparison.repeat, comparison.has_cache or reports_cache(usage)
    # Only the call that reaches the limit is told, so one fault is one alarm.
    if not (cached and repeat.unread < limit <= repeat.unread_after(usage, rules)):
        return None
    reason = f"a steady prefix was sent {limit + 1} times and never read from the cache; {advice}"
    return evidence.miss(
        "stopped", reason, alarm=True, expected=evidence.expected or repeat.tokens(usage)
    )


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
    # The tokens of a part are only estimated, and may be too few to be cached.
    part = evidence.marked_share * (evidence.usage.input_tokens or 0)
    if evidence.marked_share < 1 and part < 2 * evidence.rules.least_cached:
        return CacheReport(reason="the part of the prompt that is steady is too short to be cached")
    # Where markers are stripped nothing is ever written, yet the last input could have been read.
    baseline = evidence.comparison.baseline
    reason = "markers were sent but nothing was read or written; a gateway may strip them"
    could_have_read = baseline.input_tokens if baseline else 0
    return evidence.miss(
        "stopped", reason, alarm=True, expected=evidence.expected or could_have_read
    )


def _model_switched(evidence: Evidence) -> CacheReport | None:
    if not (switch := evidence.comparison.switch):
        return None
    tokens = evidence.usage.input_tokens or 0
    if is_side_call(tokens, switch.tokens):
        return None
    if evidence.rules.covers(evidence.read + _FRAMING_TOKENS, min(switch.tokens, tokens)):
        return None
    reason = f"the model was switched from {switch.target}, and each model has its own cache"
    return evidence.miss("switched", reason, alarm=False, expected=switch.tokens)


def _no_baseline(evidence: Evidence) -> CacheReport | None:
    if can_miss(evidence.comparison):
        return None
    if evidence.lacks_markers and evidence.cache_untouched:
        reason = "the request had no cache markers, so nothing was cached"
        if departure := evidence.comparison.repeat.departure:
            reason += f", and it differs from earlier requests at {departure}"
        return CacheReport(reason=reason)
    reason = "no earlier call left a count to compare with"
    if previous := evidence.comparison.previous_target:
        anew = (evidence.usage.input_tokens or 0) - evidence.read
        reason = (
            f"the model was switched from {previous}, and each model has its own cache, "
            f"so {anew:,} tokens were paid for in full"
        )
    return CacheReport(status="first", reason=reason)


def _hit(evidence: Evidence) -> CacheReport | None:
    # The hidden calls behind a server-side tool read from each other, which proves nothing.
    if evidence.comparison.change and (evidence.ran_server_tools or not evidence.expected):
        return None
    # Another client's markers may sit a few tokens from where they sat before.
    leeway = 0 if evidence.request_known else _FRAMING_TOKENS
    if not (evidence.request_known or evidence.usage.cache_write_input_tokens):
        leeway = min(_UNCACHED_TAIL, evidence.expected // 4)
    if not evidence.rules.covers(evidence.read + leeway, evidence.expected):
        return None
    reason = f"{evidence.read:,} of {evidence.usage.input_tokens:,} input tokens were read"
    return CacheReport(
        status="hit",
        reason=reason,
        lost_tokens=0,
        hit_ratio=hit_ratio(evidence.usage),
        vendor_reason=evidence.vendor_reason,
        price_multiple=evidence.price_multiple,
    )


def _named_by_the_vendor(evidence: Evidence) -> CacheReport | None:
    named = _BY_VENDOR_REASON.get(evidence.vendor_reason)
    if evidence.request_known or evidence.comparison.declared or not named:
        return None
    return evidence.miss(*named, alarm=False)


def _foreseen(evidence: Evidence) -> CacheReport | None:
    comparison = evidence.comparison
    if not ((why := foreseen_miss(comparison)) and why.cause):
        return None
    unavoidable = why.path == IMAGES or comparison.upgraded
    alarm = (why.cause == "changed" and not unavoidable) or _tools_churn(comparison)
    report = evidence.miss(why.cause, why.reason, alarm=alarm)
    if any(entry.source == "compaction" for entry in comparison.declared):
        # The new history was never cached, so nothing that could have been read was lost.
        report = replace(report, lost_tokens=0, lost_cost=Decimal(0))
    return replace(report, offset=why.offset, before=why.before, after=why.after)


def _counts_alone(evidence: Evidence) -> CacheReport | None:
    if evidence.request_known:
        return None
    baseline, rules, pause = evidence.comparison.baseline, evidence.rules, evidence.comparison.gap
    if pause > _LONG_PAUSE and (rules.lifetime_is_ceiling or not rules.lifetime):
        reason = f"the entry most likely expired during a pause of {pause:.0f} s"
        return evidence.miss("expired", reason, alarm=False)
    expiry = "had not expired" if baseline and baseline.lifetime else "has no known lifetime"
    reason = (
        f"only {evidence.read:,} of {evidence.expected:,} tokens were read, and the entry "
        f"{expiry}; a log with the requests in it would show what changed"
    )
    return evidence.miss("unexplained", reason, alarm=False)


def _old_thinking_dropped(evidence: Evidence) -> CacheReport | None:
    baseline, rewritten = evidence.comparison.baseline, evidence.comparison.thinking_dropped_from
    if not (baseline and rewritten and evidence.read):
        return None
    reached_the_loop = evidence.rules.covers(evidence.read, baseline.tokens_at_user_turn)
    if not reached_the_loop and rewritten <= _LOOKBACK:
        return None
    reason = (
        "this model drops a tool loop's thinking once the user speaks again, "
        "so the loop was written anew; nothing in the request changed"
    )
    return evidence.miss("vendor", reason, alarm=False)


def _stopped_reading(evidence: Evidence) -> CacheReport | None:
    baseline = evidence.comparison.baseline
    if evidence.read or evidence.rules.promises_hits or not (baseline and baseline.ever_read):
        return None
    if baseline.empty_reads + 1 < _MISSES_BEFORE_ALARM:
        return None
    reason = "a cache that used to work has read nothing three times running; check the route"
    return evidence.miss("stopped", reason, alarm=True)


def _vendor_read_less(evidence: Evidence) -> CacheReport:
    counts = f"{evidence.read:,} of {evidence.expected:,} tokens"
    reason = f"the prefix is intact, yet the vendor read only {counts}"
    return evidence.miss("vendor", reason, alarm=evidence.rules.promises_hits)


_ROWS = (
    _never_reads,
    _nothing_to_judge,
    _markers_ignored,
    _model_switched,
    _no_baseline,
    _hit,
    _named_by_the_vendor,
    _foreseen,
    _counts_alone,
    _old_thinking_dropped,
    _stopped_reading,
)


def _tools_churn(comparison: Comparison) -> bool:
    baseline, change = comparison.baseline, comparison.change
    if comparison.declared or not (baseline and change and change.kind == "toolset"):
        return False
    return baseline.toolset_misses + 1 >= _MISSES_BEFORE_ALARM
