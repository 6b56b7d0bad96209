"""Makes a call for the ledger out of a log that kept its counts and not its request."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import DIALECTS, BilledRun
from warmwire.adapters.codec.response import ServedAt, cost_of_runs, served_at
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import BUILT_IN, serves
from warmwire.adapters.observe.logs.call import CountedCall, FindTarget
from warmwire.adapters.observe.logs.providers import at_its_maker
from warmwire.domain.cache.fingerprint import fingerprint
from warmwire.domain.cache.send import Ending, Send

_NO_REQUEST = fingerprint(())
# Peak prices begin and end on the hour.
_HOUR = 3600


class _Terms(NamedTuple):
    """What the calls to one model at one rate have in common."""

    name: str
    expected: Expectation
    rate: ServedAt
    price_multiple: Decimal


class Pricer:
    """Prices counted calls as the codec prices a live reply."""

    def __init__(self, find_target: FindTarget) -> None:
        self._find_target = find_target
        self._terms = lru_cache(1024)(self._look_up)

    def for_the_ledger(self, call: CountedCall) -> tuple[Send, Ending]:
        terms = self._terms(call.vendor, call.model, call.rates, 0)
        if terms.expected.target.vendor.quirks.peak_hours:
            terms = self._terms(call.vendor, call.model, call.rates, call.sent_at // _HOUR)
        target, answer = terms.expected.target, BilledRun(call.usage, call.long_writes)
        bill = cost_of_runs(answer, call.extra_steps, call.searches, terms.rate, terms.expected)
        send = Send(
            target=terms.name,
            sent_at=call.sent_at,
            segments=(),
            fingerprint=_NO_REQUEST,
            rules=target.vendor.cache,
            prices=target.prices,
            mode=call.mode,
        )
        return send, Ending(
            status="done",
            usage=call.usage,
            bill=bill.at_least() if call.counted_early else bill,
            answered=True,
            ran_server_tools=call.ran_server_tools,
            counted_early=call.counted_early,
            vendor_reason=call.vendor_reason,
            price_multiple=terms.price_multiple,
        )

    def _look_up(
        self, vendor: str, model: str, rates: tuple[tuple[str, str], ...], hour: float
    ) -> _Terms:
        target = self._target(vendor, model, hour * _HOUR)
        if not target.prices:
            others = (self._target(*one, hour * _HOUR) for one in at_its_maker(vendor, model))
            target = next((other for other in others if other.prices), target)
        expected = Expectation(target=target)
        rate = served_at(dict(rates), expected)
        return _Terms(str(target), expected, rate, rate.price_multiple)

    def _target(self, vendor: str, model: str, moment: float) -> Target:
        record = BUILT_IN.get(vendor)
        if record and serves(record, model) and "{" not in record.base_url:
            url, dialect = record.base_url, record.for_model(model).dialect
        else:
            # A host with no record is looked up in the catalogue by its name.
            url = f"https://{vendor if re.fullmatch('[a-z0-9.-]+', vendor) else 'unknown'}"
            dialect = "anthropic-messages" if "claude" in model else "openai-responses"
        return self._find_target(url, DIALECTS[dialect], model, moment)
