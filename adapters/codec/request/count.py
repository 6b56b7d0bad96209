"""Turns a request into the one that asks its vendor for its size, and reads the answer."""

import re
from dataclasses import replace

import msgspec

from warmwire.adapters.codec.dialects import DIALECTS, to_json
from warmwire.adapters.codec.limits import parse_json
from warmwire.adapters.codec.request.encoding import Encoded
from warmwire.adapters.codec.vendors import joined_url
from warmwire.domain.errors import MalformedResponseError, ProviderError
from warmwire.domain.usage import count

_COUNTING = "(?:count(?:ing)?[ _-]?tokens|token counting)"
_CANNOT_COUNT = (
    f"(?i)(?:n.t|un) ?support(?:ed for)? (?:the )?{_COUNTING}"
    f"|{_COUNTING}(?: api)? (?:is )?(?:not |un)(?:supported|available)"
)


def counting_request(encoded: Encoded) -> Encoded | None:
    """`encoded` as its vendor's counting endpoint takes it, or `None` if there is none."""
    target = encoded.ask.target
    rewrite = target.dialect.count_request
    if not (rewrite and target.vendor.quirks.counts_tokens):
        return None
    path, body = rewrite(msgspec.json.decode(encoded.body), target.vendor, target.model)
    path = target.vendor.route.count_path_for(target.model) or path
    url = joined_url(target.vendor.base_url, path)
    return replace(encoded, ask=replace(encoded.ask, counting=True), url=url, body=to_json(body))


def read_count(body: bytes) -> int | None:
    """The number of tokens in any counting endpoint's answer, or `None` if it holds none."""
    try:
        answer = parse_json(body)
    except (ValueError, MalformedResponseError):
        return None
    fields = (dialect.count_field for dialect in DIALECTS.values())
    given = map(answer.get, fields) if isinstance(answer, dict) else ()
    counts = (count(value) for value in given if not str(value).startswith("-"))
    return next((known for known in counts if known is not None), None)


def declines_to_count(error: ProviderError) -> bool:
    """Whether a refusal says that this model's tokens cannot be counted, whatever the request."""
    refused = error.kind in ("invalid_request", "not_found")
    return refused and re.search(_CANNOT_COUNT, error.message) is not None
