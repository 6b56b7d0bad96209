"""The ledger: moves a session's state as each request to a model begins and ends.

Live calls, refreshes and `explain` all go through `begin` and `end`. They speak in segments and
usage, so the request may have come from anywhere. A baseline moves only on success.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from warmwire.domain.cache import journal
from warmwire.domain.cache.advice import add_to_bills, refresh_cost
from warmwire.domain.cache.fingerprint import Fingerprint, Segment, compare, excerpt
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.state import Baseline, Session, Totals
from warmwire.domain.cache.verdict import Comparison, Evidence, judge, unjudged
from warmwire.domain.cost import Prices, Rates, input_cost, rates_for
from warmwire.domain.messages import Opaque, parts_of
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Result
from warmwire.domain.usage import Usage, reports_cache

NO_STORE = "the session store was unavailable"
# A worker that dies mid-call must not leave its session "in flight" for ever.
LEASE = 600.0
# Fewer bytes than a token really takes, so that an estimate errs on the dear side.
_BYTES_PER_TOKEN = 3

Status = Literal["done", "failed", "left"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Send:
    """One request to a model, as far as its cache is concerned. `target` is `vendor/model`."""

    id: str
    target: str
    sent_at: float
    segments: Sequence[Segment]
    fingerprint: Fingerprint
    rules: CacheRules
    prices: Prices | None = None
    mode: CacheMode = "short"
    marked: bool = False
    refresh: bool = False
    # The most output that a refresh of this request could be billed for.
    refresh_tokens: int = 0

    def rates(self, input_tokens: int | None) -> Rates | None:
        # With no price for a read, nobody knows what a hit saves or a miss loses.
        if self.prices is None or self.prices.cache_read is None or input_tokens is None:
            return None
        return rates_for(self.prices, input_tokens, self.rules.write_multiplier_for(self.mode))


@dataclass(frozen=True, slots=True, kw_only=True)
class Ending:
    """How a request ended. `answered` says that the vendor had at least begun its reply."""

    status: Status
    usage: Usage = field(default_factory=Usage)
    cost: Decimal | None = None
    answered: bool = False
    ran_server_tools: bool = False


def ending_of(status: Status, result: Result | None) -> Ending:
    """The ending of a request that got as far as `result`, whole or partial."""
    if result is None:
        return Ending(status=status)
    return Ending(
        status=status,
        usage=result.usage,
        cost=result.cost,
        answered=True,
        ran_server_tools=any(isinstance(part, Opaque) for part in parts_of(result.message)),
    )


def look_ahead(session: Session, send: Send, last: Send | None = None) -> Comparison:
    """`last` is the session's last good request, if its text is still held, for an excerpt."""
    journal.bind(session, send.sent_at)
    baseline = session.baselines.get(send.target)
    if baseline is None or send.mode == "off":
        return Comparison(sent_at=send.sent_at, declarations=session.declarations)
    change, seen = compare(baseline.fingerprint, send.fingerprint, send.segments), None
    if change and change.kind == "changed" and last and last.fingerprint == baseline.fingerprint:
        seen = excerpt(change, last.segments, send.segments)
    return Comparison(
        sent_at=send.sent_at,
        declarations=session.declarations,
        baseline=baseline,
        change=change,
        declared=session.declared if baseline.declarations < session.declarations else (),
        excerpt=seen,
    )


def begin(session: Session, send: Send, last: Send | None = None) -> Comparison | None:
    """Note that a request is in flight. A refresh is no part of the conversation, and is not."""
    if send.refresh:
        return None
    session.requests += 1
    session.in_flight = {id: end for id, end in session.in_flight.items() if end > send.sent_at}
    session.in_flight[send.id] = send.sent_at + LEASE
    session.overlapped &= session.in_flight.keys()
    if len(session.in_flight) > 1:
        session.overlapped |= session.in_flight.keys()
    return look_ahead(session, send, last)


def end(
    session: Session, send: Send, comparison: Comparison | None, ending: Ending
) -> CacheReport | None:
    """Count a request, and judge it if it succeeded. `comparison` is what `begin` gave, if any."""
    if send.refresh:
        _end_refresh(session, send, ending)
        return None
    overlapped = send.id in session.overlapped
    session.in_flight.pop(send.id, None)
    session.overlapped.discard(send.id)
    if ending.status != "done":
        _end_early(session, send, comparison, ending)
        return None

    session.totals.calls += 1
    _spend(session.totals, send, ending)
    if send.mode == "off":
        return unjudged("caching is off", ending.usage)
    if overlapped:
        report = unjudged("another call was in flight under this session_id", ending.usage)
    elif comparison is None:
        report = unjudged(NO_STORE, ending.usage)
    else:
        report = _judge_and_count(session, send, comparison, ending.usage)
    baseline = _next_baseline(session, send, comparison, ending, report)
    if overlapped:
        baseline.tokens = 0  # Nobody knows which of the calls the next one continues.
    session.baselines[send.target] = baseline
    return report


def expected_refresh_cost(send: Send, baseline: Baseline | None) -> Decimal | None:
    """The most that refreshing `baseline` with this request should cost, if it has a price."""
    if not (baseline and (rates := send.rates(baseline.input_tokens))):
        return None
    messages = [segment for segment in send.segments if segment.section == "messages"]
    added = sum(len(segment.data) for segment in messages[len(baseline.fingerprint.messages) :])
    tokens = baseline.input_tokens + added // _BYTES_PER_TOKEN
    return refresh_cost(baseline.tokens, tokens, send.refresh_tokens, rates)


def _judge_and_count(
    session: Session, send: Send, comparison: Comparison, usage: Usage
) -> CacheReport:
    totals, rates = session.totals, send.rates(usage.input_tokens)
    report = judge(
        Evidence(
            comparison=comparison, usage=usage, rules=send.rules, marked=send.marked, rates=rates
        )
    )
    if rates and send.prices:
        add_to_bills(totals.bills, comparison, usage, send.rules, send.prices, send.refresh_tokens)
    if comparison.change and comparison.change.kind == "toolset":
        journal.record(session, "tool set", comparison.change.path, send.sent_at, once=True)
    if report.cause:
        totals.misses[report.cause] = totals.misses.get(report.cause, 0) + 1
        if report.lost_cost is not None:
            totals.lost[report.cause] = totals.lost.get(report.cause, 0) + report.lost_cost
    return report


def _next_baseline(
    session: Session, send: Send, comparison: Comparison | None, ending: Ending, report: CacheReport
) -> Baseline:
    usage, previous = ending.usage, session.baselines.get(send.target)
    baseline = Baseline(
        fingerprint=send.fingerprint,
        tokens=_tokens_left_cached(send.rules, ending),
        input_tokens=usage.input_tokens or 0,
        sent_at=send.sent_at,
        refreshed_at=send.sent_at,
        lifetime=send.rules.lifetime_for(send.mode),
        declarations=min((comparison or session).declarations, session.declarations),
        ever_reported=reports_cache(usage),
        ever_read=bool(usage.cache_read_input_tokens),
    )
    if previous:
        _carry_over(previous, baseline, report)
    if previous and comparison and not comparison.change:
        _keep_entry(previous, baseline, comparison, usage)
    return baseline


def _tokens_left_cached(rules: CacheRules, ending: Ending) -> int:
    # Server-side tools add up the usage of several hidden calls, which is no size of a prompt.
    if ending.ran_server_tools or (ending.usage.input_tokens or 0) < rules.minimum_tokens:
        return 0
    return rules.left_cached(ending.usage)


def _carry_over(previous: Baseline, baseline: Baseline, report: CacheReport) -> None:
    """What this model's cache has done so far."""
    if report.cause in ("vendor", "stopped") and not baseline.ever_read:
        baseline.empty_reads = previous.empty_reads + 1
    baseline.ever_reported |= previous.ever_reported
    baseline.ever_read |= previous.ever_read


def _keep_entry(
    previous: Baseline, baseline: Baseline, comparison: Comparison, usage: Usage
) -> None:
    """What still holds when the prefix did not move."""
    if any(entry.once for entry in comparison.declared):
        baseline.declarations = previous.declarations  # The compacted history is yet to come.
    if usage.cache_read_input_tokens and usage.cache_write_input_tokens == 0:
        baseline.lifetime = previous.lifetime  # An entry keeps the lifetime it was written with.


def _end_early(session: Session, send: Send, comparison: Comparison | None, ending: Ending) -> None:
    """The call failed or was left. If the vendor began to answer, it billed and read the cache."""
    if ending.usage.input_tokens is not None:
        _spend(session.totals, send, ending)
    if ending.answered and comparison and not (comparison.change or comparison.expired):
        _renew(session, send)


def _end_refresh(session: Session, send: Send, ending: Ending) -> None:
    if ending.status != "done":
        return
    totals, cost = session.totals, ending.cost
    if cost is None:
        cost = expected_refresh_cost(send, session.baselines.get(send.target)) or Decimal(0)
    totals.refreshes += 1
    totals.keep_warm_cost += cost
    totals.usage += ending.usage
    totals.cost += cost
    totals.saved -= cost
    _renew(session, send)


def _renew(session: Session, send: Send) -> None:
    if send.mode != "off" and (baseline := session.baselines.get(send.target)):
        baseline.refreshed_at = max(baseline.refreshed_at, send.sent_at)


def _spend(totals: Totals, send: Send, ending: Ending) -> None:
    usage = ending.usage
    totals.usage += usage
    if ending.cost is None:
        totals.unpriced_calls += 1
    else:
        totals.cost += ending.cost
    if rates := send.rates(usage.input_tokens):
        totals.saved += (usage.input_tokens or 0) * rates.input - input_cost(usage, rates)
