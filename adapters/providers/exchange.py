"""One HTTP exchange with a vendor, from encoded bytes to a result or a typed error."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from warmwire.adapters.dialects.faults import VendorFault, classify, request_id
from warmwire.adapters.dialects.limits import MAX_ERROR_BYTES, parse_json
from warmwire.adapters.dialects.reading import Reader
from warmwire.adapters.dialects.reply import Reply
from warmwire.adapters.dialects.spelling import arguments_text
from warmwire.adapters.encoding.encoder import Encoded
from warmwire.adapters.encoding.output import OUTPUT_TOOL, as_object
from warmwire.domain.coercion import coerce_args
from warmwire.domain.cost import cost_of
from warmwire.domain.errors import ProviderError
from warmwire.domain.messages import Assistant, Part, Text, ToolCall
from warmwire.domain.request import Request
from warmwire.domain.result import Delta, Result
from warmwire.domain.usage import Usage, reconcile
from warmwire.ports.clock import Clock
from warmwire.ports.transport import HttpRequest, HttpResponse, Transport

_ERROR_BODY_WAIT = 5.0
_CLOSING_WAIT = 0.25
_CLOSING_READS = 8


async def exchange(
    http: HttpRequest, encoded: Encoded, transport: Transport, clock: Clock
) -> AsyncGenerator[Delta | Result, None]:
    """Deltas, then the result. The connection is free before the result or an error is given."""
    target = encoded.target
    typed = encoded.request.output_schema is not None
    reply = Reply(target.vendor.quirks, OUTPUT_TOOL if typed else None)
    deltas = reply.deltas
    response = None
    outcome: Result | ProviderError
    try:
        async with transport.send(http) as response:
            if not 200 <= response.status < 300:
                raise VendorFault(await _error_body(response))
            reader = Reader(target.dialect, reply, streamed=_is_stream(response, encoded.stream))
            async for data in response.body:
                finished = reader.feed(data)
                for delta in deltas:
                    yield delta
                deltas.clear()
                if finished:
                    await _drain(response.body)
                    break
        outcome = _result(reader.end(), reply, encoded)
    except VendorFault as fault:
        assert response
        codes = target.vendor.quirks.error_codes
        outcome = classify(fault.payload, response.status, response.headers, codes, clock.now())
    except ProviderError as error:
        outcome = error
    # What was decoded before a fault is delivered, so that how bytes were split never matters.
    for delta in deltas:
        yield delta
    if isinstance(outcome, Result):
        yield outcome
        return
    if response:
        outcome.status = outcome.status or response.status
        outcome.request_id = outcome.request_id or request_id(response.headers)
    if (parts := reply.partial_parts()) or reply.usage != Usage():
        outcome.partial = _result(parts, reply, encoded)
    raise outcome


async def final_result(items: AsyncGenerator[Delta | Result, None]) -> Result:
    """The result of an exchange whose deltas nobody wants."""
    async with aclosing(items):
        return [item async for item in items if isinstance(item, Result)][-1]


def _is_stream(response: HttpResponse, asked_for: bool) -> bool:
    """Gateways answer a stream with one JSON body, and the other way round."""
    content_type = response.headers.get("content-type", "").lower()
    if "stream" in content_type:
        return asked_for or "event" in content_type
    return asked_for and "json" not in content_type and "html" not in content_type


async def _error_body(response: HttpResponse) -> Any:
    """As much as comes quickly. The status is enough to act on."""
    body = bytearray()
    with suppress(ProviderError, TimeoutError):
        async with asyncio.timeout(_ERROR_BODY_WAIT):
            async for data in response.body:
                body += data[: MAX_ERROR_BYTES - len(body)]
                if len(body) == MAX_ERROR_BYTES:
                    break
    try:
        return parse_json(bytes(body))
    except (ValueError, ProviderError):
        return body.decode(errors="replace")


async def _drain(body: AsyncIterator[bytes]) -> None:
    """Read the end of the HTTP message, if it comes at once, so the connection can be reused."""
    with suppress(ProviderError, TimeoutError, StopAsyncIteration):
        async with asyncio.timeout(_CLOSING_WAIT):
            for _ in range(_CLOSING_READS):
                await anext(body)


def _result(parts: Sequence[Part], reply: Reply, encoded: Encoded) -> Result:
    target, reported = encoded.target, reply.usage
    # Once more here, so that the counts add up whoever wrote the dialect.
    usage = reconcile(
        inclusive_input=reported.input_tokens,
        read=reported.cache_read_input_tokens,
        write=reported.cache_write_input_tokens,
        output=reported.output_tokens,
        reasoning=reported.reasoning_tokens,
    )
    if target.vendor.quirks.stringifies_args:
        parts = [_coerced(part, encoded.request) for part in parts]
    rules = target.vendor.cache
    long_writes = reply.long_writes
    if long_writes is None and encoded.cache == "long" and rules.long_ttl:
        long_writes = usage.cache_write_input_tokens
    estimate = cost_of(usage, target.prices, long_writes or 0, rules.long_write_multiplier)
    called = any(isinstance(part, ToolCall) for part in parts)
    return Result(
        Assistant(
            parts, provider=target.vendor.id, model=target.model, dialect=target.dialect.name
        ),
        stop_reason="tool_use" if called else reply.stop_reason,
        usage=usage,
        cost=estimate if reply.billed is None else reply.billed,
        provider=target.vendor.id,
        model=target.model,
        provider_metadata=reply.envelope,
    )


def _coerced(part: Part, request: Request) -> Part:
    if isinstance(part, ToolCall):
        for tool in request.tools:
            if tool.name == part.name:
                return replace(part, args=coerce_args(part.args, tool.parameters))
    elif isinstance(part, Text) and request.output_schema is not None:
        # By now, the call to the output tool has become text.
        with suppress(ValueError, ProviderError):
            args = parse_json(part.text)
            if (mended := coerce_args(args, as_object(request.output_schema))) != args:
                return Text(arguments_text(mended))
    return part
