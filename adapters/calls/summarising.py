"""Fits the requests of a summary to the model that will answer them, so that they cost least."""

from dataclasses import replace

from warmwire.adapters.calls.compaction import Sizing
from warmwire.adapters.calls.tenant import Tenant
from warmwire.adapters.codec.request import Encoded, estimated_input_tokens, make_plan
from warmwire.domain.models import input_budget
from warmwire.domain.request import Request


async def sizing_of(tenant: Tenant, conversation: Encoded) -> Sizing:
    _, baseline = await tenant.sessions.forecast(conversation)
    segments = conversation.send.segments
    return Sizing(
        tokens=estimated_input_tokens(segments, baseline),
        budget=input_budget(conversation.ask.target.facts),
        head=estimated_input_tokens([s for s in segments if s.section != "messages"], None),
    )


def as_cached(request: Request, conversation: Encoded) -> Request:
    """`request` with no tools to call and with the conversation's thinking, if its cache allows."""
    turn, rules = conversation.ask.request, conversation.ask.target.vendor.cache
    if "tool_choice" not in rules.depends_on and request.current_tools:
        request = replace(request, tool_choice="none")
    if turn.max_tokens and turn.reasoning:
        # The caller's limit may have shaped the thinking, which the cache depends on.
        thought = make_plan(conversation.ask)[0].thought
        request = replace(
            request, reasoning="off" if thought.mode == "off" else thought.budget or turn.reasoning
        )
    return request
