"""The ledger: moves a session's state as each request to a model begins and ends.

Live calls, refreshes, `explain` and the tap all go through `begin` and `end`. They speak in
segments and usage, so the request may have come from anywhere. A baseline moves only on success.
"""

from dataclasses import replace

from warmwire.domain.bill import Bill
from warmwire.domain.cache import journal
from warmwire.domain.cache.advice import add_to_bills
from warmwire.domain.cache.baselines import last_target, look_ahead, next_baseline, spend_excuse
from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.fingerprint import Change
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Session, StandIn
from warmwire.domain.cache.verdict import Evidence, judge, unjudged
from warmwire.domain.cost import input_cost, multiplied
from warmwire.domain.usage import reports_cache

NO_STORE = "the session store was unavailable"
# A worker that dies mid-call must not leave its session "in flight" for ever.
_LEASE = 600.0


def begin(session: Session, send: Send, last: Send | None = None) -> Comparison | None:
    """Note that a request is in flight. A refresh is no part of the conversation, and is not."""
    if send.refresh:
        return None
    session.requests += 1
    session.ended = False
    if session.in_flight:
        session.in_flight = {id: at for id, at in session.in_flight.items() if at > send.sent_at}
    session.in_flight[send.id] = send.sent_at + _LEASE
    if session.overlapped:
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
    send = _count_with_savings(session, send, ending)
    if ending.status == "done":
        return _end_well(session, send, comparison, ending, overlapped=overlapped)
    if comparison:
        spend_excuse(session, send, comparison)
        # If the vendor began to answer, it had read the cache.
        if ending.answered and not (comparison.change or comparison.expired):
            _renew(session, send)
    return None


def count_plain_hit(session: Session, send: Send, ending: Ending) -> bool:
    """A short cut through `begin` and `end`, which leaves the same state but words no report.

    It is for a call, known by its counts alone, that read all that the last one left and changed
    nothing else. Nearly all of a log's calls are such. For any other it does nothing, and says so.
    """
    usage, rules, baseline = ending.usage, send.rules, session.baselines.get(send.target)
    tokens, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
    if not (
        baseline
        and baseline.ever_read
        and 0 < baseline.tokens <= read
        and tokens >= rules.minimum_tokens
        and baseline.declarations == session.declarations
        and baseline.lifetime == rules.lifetime_for(send.mode)
        and not ending.ran_server_tools
        and (len(session.baselines) == 1 or last_target(session) == send.target)
    ):
        return False
    session.requests += 1
    send = _count_with_savings(session, send, ending)
    comparison = Comparison(sent_at=send.sent_at, baseline=baseline, has_cache=True)
    add_to_bills(session.totals, send, comparison, usage)
    baseline.tokens, baseline.input_tokens = rules.left_cached(usage), tokens
    baseline.sent_at = baseline.refreshed_at = send.sent_at
    baseline.empty_reads = 0
    return True


def _count_with_savings(session: Session, send: Send, ending: Ending) -> Send:
    """Gives `send` at the prices that it was served at."""
    count(session, ending)
    if ending.price_multiple != 1 and send.prices:
        send = replace(send, prices=multiplied(send.prices, ending.price_multiple))
    if rates := send.rates(ending.usage.input_tokens):
        uncached_cost = (ending.usage.input_tokens or 0) * rates.input
        session.totals.saved += uncached_cost - input_cost(ending.usage, rates)
    return send


def count(session: Session, ending: Ending) -> None:
    """Add to the totals. This alone serves for a call that sent no request of ours."""
    if ending.status != "failed":
        session.totals.calls += 1
    session.totals.spend(ending.usage, ending.bill, counted=ending.is_counted)


def _end_well(
    session: Session, send: Send, comparison: Comparison | None, ending: Ending, *, overlapped: bool
) -> CacheReport:
    session.stand_in = _stand_in(send, ending)
    if send.mode == "off":
        return unjudged("caching is off", ending.usage)
    if overlapped:
        report = unjudged("another call was in flight under this session_id", ending.usage)
    elif comparison is None:
        report = unjudged(NO_STORE, ending.usage)
    else:
        report = _judge_and_count(session, send, comparison, ending)
    if send.summarising:
        # The conversation goes on from its last turn, which this request has only read.
        if comparison and not (comparison.change or comparison.expired):
            _renew(session, send)
        return report
    baseline = next_baseline(session, send, comparison, ending, report)
    if overlapped:
        # Nobody knows which of the calls the next one continues.
        baseline.tokens, baseline.uncounted = 0, False
    session.baselines[send.target] = baseline
    return report


def _stand_in(send: Send, ending: Ending) -> StandIn | None:
    """Only a fallback that has cached the prompt is worth staying on."""
    rules, usage = send.rules, ending.usage
    caches = send.mode != "off" and (send.has_cache or reports_cache(usage))
    if not (send.stands_in_for and caches and (usage.input_tokens or 0) >= rules.least_cached):
        return None
    return StandIn(send.stands_in_for, send.target, rules.warm_for(send.mode))


def _judge_and_count(
    session: Session, send: Send, comparison: Comparison, ending: Ending
) -> CacheReport:
    totals = session.totals
    report = judge(
        Evidence(
            comparison=comparison,
            usage=ending.usage,
            rules=send.rules,
            marked=send.marked,
            marked_share=send.marked_share,
            rates=send.rates(ending.usage.input_tokens),
            ran_server_tools=ending.ran_server_tools,
            request_known=bool(send.segments),
            vendor_reason=ending.vendor_reason,
            price_multiple=ending.price_multiple,
        )
    )
    outlasted = report.cause == "expired" and comparison.expired
    if not send.segments and report.cause and not outlasted:
        # Only the counts show that the entry was lost, which no lifetime would have prevented.
        comparison = replace(comparison, change=Change("changed", ""))
    add_to_bills(totals, send, comparison, ending.usage)
    if comparison.change and comparison.change.kind == "toolset":
        journal.record(session, "tool set", comparison.change.path, send.sent_at, once=True)
    if report.cause:
        totals.miss(report.cause, Bill.of(report.lost_cost))
    return report


def _end_refresh(session: Session, send: Send, ending: Ending) -> None:
    if ending.status == "done":
        session.totals.refreshes += 1
        _renew(session, send)
    session.totals.spend(ending.usage, ending.bill, counted=ending.is_counted, refresh=True)


def _renew(session: Session, send: Send) -> None:
    if send.mode != "off" and (baseline := session.baselines.get(send.target)):
        baseline.refreshed_at = max(baseline.refreshed_at, send.sent_at)
