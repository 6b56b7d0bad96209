"""The yardsticks, worked out from bodies that carry no markers."""

import json
from collections.abc import Hashable, Iterable

from benchmarks.cost.bill import HEADERS, Bill, Sent
from warmwire.adapters.simulator.messages.read import read
from warmwire.adapters.simulator.models import Endpoint


def mark_last_two(request: Sent) -> Sent:
    body = json.loads(request.body)
    for message in body["messages"][-2:]:
        message["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return Sent(request.at, json.dumps(body).encode())


def floor(requests: Iterable[Sent]) -> Bill:
    """Each block is written once and read ever after, and nothing expires."""
    bill = Bill()
    seen: set[Hashable] = set()
    for request in requests:
        prompt = read(request.body, Endpoint(HEADERS))
        bill.plain += prompt.tokens - sum(block.tokens for block in prompt.blocks)
        for block in prompt.blocks:
            key = block.label, block.content
            if key in seen:
                bill.read += block.tokens
            else:
                bill.written += block.tokens
            seen.add(key)
    return bill
