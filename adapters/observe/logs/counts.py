"""Makes a call for the ledger out of a log that kept its counts and not its request."""

from dataclasses import replace

from warmwire.adapters.codec.ask import Expectation
from warmwire.adapters.codec.dialects import DIALECTS, Reply
from warmwire.adapters.codec.response import cost_of_reply
from warmwire.adapters.codec.vendors import VENDORS
from warmwire.adapters.observe.logs.call import CountedCall, FindTarget, LoggedCall
from warmwire.domain.cache.send import Ending

_RECORDS = {vendor.id: vendor for vendor in VENDORS}


def logged_call(call: CountedCall, find_target: FindTarget) -> LoggedCall:
    record = _RECORDS.get(call.vendor)
    url = record.base_url if record and "{" not in record.base_url else "https://unknown"
    usual = "anthropic-messages" if "claude" in call.model else "openai-responses"
    dialect = DIALECTS[record.for_model(call.model).dialect if record else usual]
    target = find_target(url, dialect, call.model, call.sent_at)
    reply = Reply(target.vendor.quirks)
    reply.envelope, reply.long_writes = dict(call.rates), call.long_writes
    reply.extra_steps, reply.searches = list(call.extra_steps), call.searches
    bill = cost_of_reply(reply, call.usage, Expectation(target=target))
    ending = Ending(
        status="done",
        usage=call.usage,
        bill=bill,
        answered=True,
        ran_server_tools=call.ran_server_tools,
        counted_early=call.counted_early,
        vendor_reason=call.vendor_reason,
    )
    return LoggedCall(
        send=target.send_of((), call.mode, id=call.identity or "", sent_at=call.sent_at),
        ending=replace(ending, bill=bill.at_least()) if call.counted_early else ending,
        # The calls of one conversation never overlap, whatever the clock on their lines says.
        ended_at=call.sent_at,
        session_id=call.session_id,
        compacted=call.compacted,
        identity=call.identity,
        subscription=True,
        project=call.project,
    )
