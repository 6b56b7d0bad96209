"""Moves a session's state as calls start and end. A baseline moves only on success."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from warmwire.domain.cache import journal
from warmwire.domain.cache.advice import add_to_bills
from warmwire.domain.cache.fingerprint import Fingerprint, Segment, compare
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.state import Baseline, Session
from warmwire.domain.cache.verdict import Outlook, judge, reports_cache, unjudged
from warmwire.domain.cost import Prices, Rates, input_cost, rates_for
from warmwire.domain.messages import Opaque, parts_of
from warmwire.domain.request import CacheMode
from warmwire.domain.result import Result

# A worker that dies mid-call must not leave its session "in flight" for ever.
_LEASE = 600.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """One attempt, as far as the cache is concerned. `target` is `vendor/model`."""

    id: str
    target: str
    sent_at: float
    segments: Sequence[Segment]
    fingerprint: Fingerprint
    mode: CacheMode
    marked: bool
    rules: CacheRules
    prices: Prices | None
    # The most output that a refresh of this request could be billed for.
    refresh_tokens: int

    def rates(self, input_tokens: int | None) -> Rates | None:
        if self.prices is None or input_tokens is None:
            return None
        long = self.mode == "long" and self.rules.long_ttl
        return rates_for(
            self.prices, input_tokens, self.rules.long_write_multiplier if long else None
        )


def look_ahead(session: Session, call: Call) -> Outlook:
    journal.bind(session, call.sent_at)
    baseline = session.baselines.get(call.target) if call.mode != "off" else None
    excused = baseline is not None and baseline.generation < session.generation
    return Outlook(
        sent_at=call.sent_at,
        generation=session.generation,
        baseline=baseline,
        change=compare(baseline.fingerprint, call.fingerprint, call.segments) if baseline else None,
        declared=session.declared if excused else (),
    )


def begin(session: Session, call: Call) -> Outlook:
    session.requests += 1
    session.in_flight = {id: end for id, end in session.in_flight.items() if end > call.sent_at}
    session.in_flight[call.id] = call.sent_at + _LEASE
    session.overlapped &= session.in_flight.keys()
    if len(session.in_flight) > 1:
        session.overlapped |= session.in_flight.keys()
    return look_ahead(session, call)


def abandon(
    session: Session, call: Call, outlook: Outlook | None, partial: Result | None, *, answered: bool
) -> None:
    """The call failed or was left. If the vendor began to answer, it billed and read the cache."""
    _land(session, call)
    if partial and partial.usage.input_tokens is not None:
        _spend(session, call, partial)
    if answered and outlook and outlook.baseline and not (outlook.change or outlook.expired):
        _renew(session, call)


def finish(session: Session, call: Call, outlook: Outlook | None, result: Result) -> CacheReport:
    """`outlook` is `None` if the store could not be read when the call began."""
    usage = result.usage
    overlapped = _land(session, call)
    session.totals.calls += 1
    _spend(session, call, result)
    if call.mode == "off":
        return unjudged("caching is off", usage)

    if overlapped:
        report = unjudged("another call was in flight under this session_id", usage)
    elif outlook is None:
        report = unjudged("the session store was unavailable", usage)
    else:
        rates = call.rates(usage.input_tokens)
        report = judge(outlook, usage, call.rules, marked=call.marked, rates=rates)
        add_to_bills(
            session.totals.bills, outlook, usage, call.rules, call.prices, call.refresh_tokens
        )
        if outlook.change and outlook.change.kind == "toolset":
            journal.record(session, "tool set", outlook.change.path, call.sent_at, once=True)
    if report.cause:
        totals = session.totals
        totals.misses[report.cause] = totals.misses.get(report.cause, 0) + 1
        if report.lost_cost is not None:
            totals.lost[report.cause] = totals.lost.get(report.cause, 0) + report.lost_cost

    session.baselines[call.target] = _next_baseline(
        session, call, outlook, result, report, overlapped
    )
    return report


def _next_baseline(
    session: Session,
    call: Call,
    outlook: Outlook | None,
    result: Result,
    report: CacheReport,
    overlapped: bool,
) -> Baseline:
    usage, previous = result.usage, session.baselines.get(call.target)
    # Of overlapping calls nobody knows which the next one continues, and server-side tools add
    # up the usage of several hidden calls. Neither leaves a count to hold the next call to.
    ran_server_tools = any(isinstance(part, Opaque) for part in parts_of(result.message))
    too_short = (usage.input_tokens or 0) < call.rules.minimum_tokens
    generation = min(outlook.generation, session.generation) if outlook else session.generation
    if previous and outlook and not outlook.change and any(e.once for e in outlook.declared):
        generation = previous.generation  # The compacted history is yet to come.
    read = usage.cache_read_input_tokens or 0
    unexplained = report.cause in ("vendor", "stopped") and not read
    # An entry gets its lifetime when it is written; asking for another one later changes nothing.
    same_entry = read and usage.cache_write_input_tokens == 0 and outlook and not outlook.change
    lifetime = previous.lifetime if previous and same_entry else call.rules.lifetime_for(call.mode)
    return Baseline(
        fingerprint=call.fingerprint,
        tokens=0 if overlapped or ran_server_tools or too_short else call.rules.left_cached(usage),
        input_tokens=usage.input_tokens or 0,
        sent_at=call.sent_at,
        refreshed_at=call.sent_at,
        lifetime=lifetime,
        generation=generation,
        ever_reported=reports_cache(usage) or bool(previous and previous.ever_reported),
        ever_read=read > 0 or bool(previous and previous.ever_read),
        empty_reads=previous.empty_reads + 1 if previous and unexplained else 0,
    )


def refreshed(session: Session, call: Call, result: Result) -> None:
    """A keep-warm refresh was answered."""
    totals = session.totals
    cost = result.cost or Decimal(0)
    totals.refreshes += 1
    totals.keep_warm_cost += cost
    totals.usage += result.usage
    totals.cost += cost
    totals.saved -= cost
    _renew(session, call)


def _renew(session: Session, call: Call) -> None:
    if baseline := session.baselines.get(call.target):
        baseline.refreshed_at = max(baseline.refreshed_at, call.sent_at)


def _land(session: Session, call: Call) -> bool:
    """End the call's lease, and say whether another call overlapped it."""
    overlapped = call.id in session.overlapped
    session.in_flight.pop(call.id, None)
    session.overlapped.discard(call.id)
    return overlapped


def _spend(session: Session, call: Call, result: Result) -> None:
    totals, usage = session.totals, result.usage
    totals.usage += usage
    if result.cost is None:
        totals.unpriced_calls += 1
    else:
        totals.cost += result.cost
    if rates := call.rates(usage.input_tokens):
        totals.saved += (usage.input_tokens or 0) * rates.input - input_cost(usage, rates)
