"""Prices, bills and totals on their own, in sums that can be checked by eye."""

from dataclasses import replace
from decimal import Decimal as D

import pytest

import warmwire as ww
from warmwire import Prices, Usage
from warmwire.adapters.calls.tally import Tally
from warmwire.domain import cost
from warmwire.domain.bill import FREE, UNKNOWN, Bill, dollars
from warmwire.domain.cache.send import Ending, ending_of
from warmwire.domain.cache.state import Totals, UnreadableState, load_session
from warmwire.domain.errors import ConnectionLostError

PLAIN = Prices(input=D(2), output=D(10))
FULL = replace(PLAIN, cache_read=D("0.5"), cache_write=D(3), reasoning=D(20))
TIERED = replace(
    PLAIN, tiers=(replace(PLAIN, input=D(8), above=200), replace(PLAIN, input=D(4), above=100))
)


def used(plain=0, read=None, written=None, output=0, reasoning=None):
    return Usage(
        input_tokens=plain + (read or 0) + (written or 0),
        non_cached_input_tokens=plain,
        cache_read_input_tokens=read,
        cache_write_input_tokens=written,
        output_tokens=output,
        reasoning_tokens=reasoning,
    )


@pytest.mark.parametrize(
    ("usage", "prices", "long_writes", "millionths"),
    [
        (used(), FULL, (), 0),
        (used(7), FULL, (), 14),
        (used(read=8), FULL, (), 4),
        (used(read=8), PLAIN, (), 16),
        (used(written=7), FULL, (), 21),
        (used(output=7), FULL, (), 70),
        (used(output=7, reasoning=2), FULL, (), 5 * 10 + 2 * 20),
        (used(output=7, reasoning=2), PLAIN, (), 70),
        (used(written=7), FULL, (2, 4), 5 * 3 + 2 * 8),
        (used(written=7), FULL, (9, 4), 7 * 8),
        (used(7), FULL, (9, 4), 14),
        (used(100), TIERED, (), 100 * 2),
        (used(101), TIERED, (), 101 * 4),
        (used(201), TIERED, (), 201 * 8),
        (used(written=201), TIERED, (201, 2), 201 * 16),
    ],
)
def test_each_token_is_billed_at_its_own_price(usage, prices, long_writes, millionths):
    assert cost.cost_of(usage, prices, *long_writes) * 10**6 == millionths


@pytest.mark.parametrize(
    ("rule", "given", "changed"),
    [
        (
            lambda p: cost.with_cache_prices(p, 0.1, 2),
            PLAIN,
            {"cache_read": ".2", "cache_write": 4},
        ),
        (lambda p: cost.with_cache_prices(p, 0.1, 2), FULL, {}),
        (lambda p: cost.with_cache_prices(p, None, None), PLAIN, {}),
        (lambda p: cost.with_reads_from(p, D("0.1")), PLAIN, {"cache_read": ".2"}),
        (lambda p: cost.with_reads_from(p, D("0.1")), FULL, {}),
        (lambda p: cost.with_reads_from(p, D("0.5")), FULL, {"cache_read": 1}),
        (lambda p: cost.multiplied(p, D(2)), PLAIN, {"input": 4, "output": 20}),
        (
            lambda p: cost.multiplied(p, D(2)),
            FULL,
            {"input": 4, "output": 20, "cache_read": 1, "cache_write": 6, "reasoning": 40},
        ),
    ],
)
def test_a_rule_that_changes_prices_changes_every_tier(rule, given, changed):
    def with_a_tier(prices):
        return replace(prices, tiers=(replace(prices, above=100),))

    expected = replace(given, **{name: D(price) for name, price in changed.items()})
    assert rule(with_a_tier(given)) == with_a_tier(expected)


@pytest.mark.parametrize(
    ("amount", "text"),
    [
        ("0", "$0.0000"),
        ("0.000012", "$0.000012"),
        ("0.0001", "$0.0001"),
        ("1", "$1.00"),
        ("-0.25", "-$0.2500"),
        ("-1234.5", "-$1,234.50"),
    ],
)
def test_dollars_keep_their_sign_and_never_read_as_free(amount, text):
    assert dollars(D(amount)) == text


@pytest.mark.parametrize(
    ("error", "bill"),
    [
        (ww.AuthError("No", status=401), FREE),
        (ww.ProviderError("No", status=500), FREE),
        (ww.ProviderConnectionError("Refused"), FREE),
        (ww.ProviderError("No", status=504), UNKNOWN),
        (ww.ProviderError("No", status=524), UNKNOWN),
        (ww.ProviderConnectionError("Cut", status=200), UNKNOWN),
        (ConnectionLostError("Cut"), UNKNOWN),
        (ww.TruncatedError("Cut"), UNKNOWN),
        (ValueError("Bug"), UNKNOWN),
        (None, UNKNOWN),
    ],
)
def test_a_request_with_no_reply_is_free_only_if_it_was_turned_away(error, bill):
    assert ending_of("failed", None, error) == Ending(status="failed", bill=bill)


@pytest.mark.parametrize(("part", "ran"), [("Hi", False), (ww.Opaque({"type": "search"}), True)])
def test_an_ending_tells_whether_the_vendor_ran_tools(part, ran):
    result = ww.Result(ww.Assistant([part]), stop_reason="stop", provider="v", model="m")
    assert ending_of("done", result).ran_server_tools is ran


@pytest.mark.parametrize(("status", "counted"), [("done", True), ("left", True), ("failed", False)])
def test_a_failed_attempt_is_billed_but_is_not_one_of_a_sessions_calls(status, counted):
    ending = Ending(status=status, usage=used(7), bill=Bill(D(1)))
    assert Tally.of(ending) == Tally(0, used(7), Bill(D(1)), counted)


def test_totals_add_field_by_field_and_the_later_one_says_how_things_stand():
    first = Totals(calls=1, cost=D(2), misses={"a": 1, "b": 2}, strategy="short", unsteady="x")
    second = Totals(calls=3, cost=D(5), misses={"b": 4, "c": 8}, strategy="long", unsteady="y")
    assert first + second == Totals(
        calls=4, cost=D(7), misses={"a": 1, "b": 6, "c": 8}, strategy="long", unsteady="y"
    )
    with_nothing = first + Totals()
    assert (with_nothing.strategy, with_nothing.unsteady) == ("short", "x")


def test_refreshes_add_up_and_come_off_the_savings():
    totals = Totals()
    for bill in (Bill(D(1)), Bill(D(2)).at_least(), UNKNOWN):
        totals.spend(used(1), bill, counted=bill.is_whole, refresh=True)
    assert (totals.bill, totals.keep_warm_cost) == (Bill(D(3)).at_least(), 3)
    assert (totals.saved, totals.usage.input_tokens) == (-3, 3)
    assert (totals.uncounted_calls, totals.unpriced_calls, totals.unpriced_refreshes) == (2, 2, 2)


def test_misses_add_up_by_cause_and_an_unpriced_one_makes_the_loss_a_floor():
    totals = Totals()
    for cause, loss in [("changed", 1), ("changed", 2), ("expired", 4)]:
        totals.miss(cause, Bill(D(loss)))
    assert totals.loss == Bill(D(7))
    for _ in range(2):
        totals.miss("vendor", UNKNOWN)
    assert totals.misses == {"changed": 2, "expired": 1, "vendor": 2}
    assert totals.lost == {"changed": 3, "expired": 4}
    assert (totals.loss, totals.unpriced_misses) == (Bill(D(7)).at_least(), 2)


@pytest.mark.parametrize(
    ("stored", "complaint"), [(b'{"version": 99}', "version 99, from a newer"), (b"{", "damaged")]
)
def test_state_that_cannot_be_read_says_why(stored, complaint):
    with pytest.raises(UnreadableState, match=complaint):
        load_session(stored)
