"""What is kept of a reply that ends early."""

from decimal import Decimal

import pytest

import warmwire as ww
from tests.traffic import READ, VENDORS, Canned, outcome, prepared, sse, stream_of


async def test_input_that_was_reported_is_priced_without_an_output_count():
    opening = {"type": "message_start", "message": {"usage": {"input_tokens": 100_000}}}
    partial = (await outcome("anthropic", Canned(sse(opening)))).partial
    assert (partial.usage.output_tokens, partial.cost) == (None, Decimal("0.2"))


@pytest.mark.parametrize("vendor", VENDORS)
async def test_a_partial_message_can_be_stored_and_sent_wherever_the_stream_was_cut(vendor):
    body = stream_of(vendor, "I will", thinking="Hm", args=['{"path":', '"a"}'])
    errors = [await outcome(vendor, Canned(body[:end])) for end in range(0, len(body), 90)]
    messages = {error.partial.message for error in errors if error.partial}
    assert messages
    for message in messages:
        history = ww.load_messages(ww.dump_messages([ww.User("Hi"), message, ww.User("Go on")]))
        sent = await prepared(vendor, history, tools=[READ])
        assert {repair.kind for repair in sent.repairs} <= {"withheld"}
        assert not any(mark in sent.body for mark in (b"t1", b"Hm", b"c2ln"))
