"""Plans a request, has its dialect write it, fingerprints it, and only then adds the markers."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from warmwire.adapters.codec.ask import Ask, Expectation
from warmwire.adapters.codec.dialects import Plan, session_key, to_json
from warmwire.adapters.codec.request.markers import add_markers, holds_both_anchors
from warmwire.adapters.codec.request.memo import Prefix, TenantMemo
from warmwire.adapters.codec.request.plan import make_plan
from warmwire.adapters.codec.request.segments import outline_of, segments_of
from warmwire.adapters.codec.schema import fit_schema
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors import joined_url
from warmwire.domain.cache.fingerprint import fingerprint
from warmwire.domain.cache.send import Send
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.history.entries import Bookmark, Entry, Repair
from warmwire.domain.history.summaries import summary_digest
from warmwire.domain.merging import merged
from warmwire.domain.request import Request
from warmwire.domain.text import fits_in_header, mend_surrogates

_HEADER_NAME = re.compile(r"[a-zA-Z0-9!#$%&'*+.^_`|~-]+")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LIST_HEADERS = ("anthropic-beta",)


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Encoded:
    """An `Ask` in wire form. The ledger needs only `send`, and the decoder only `expectation`."""

    ask: Ask
    url: str
    headers: dict[str, str]
    body: bytes
    markers: tuple[str, ...]
    repairs: tuple[Repair, ...]
    send: Send
    expectation: Expectation


def encode(ask: Ask, memo: TenantMemo | None = None) -> Encoded:
    """A `memo` saves work, and changes nothing else."""
    request = ask.request
    try:
        try:
            return _encode(ask, memo)
        except UnicodeEncodeError:
            # Lone surrogates are rare, so they are looked for only once one has been met.
            mended = mend_surrogates(request)
            encoded = _encode(replace(ask, request=mended), memo)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError(f"the request cannot be written as JSON: {error}") from None
    pairs = enumerate(zip(request.history, mended.history, strict=True))
    paths = [f"messages[{index}]" for index, (given, sent) in pairs if given != sent]
    repairs = [
        Repair(kind="surrogates", path=path, detail="lone surrogates were replaced")
        for path in paths or ["request"]
    ]
    return replace(encoded, repairs=(*encoded.repairs, *repairs))


class _NeedsWholeHistory(Exception):
    """The request cannot be written without looking inside the kept prefix."""


def _encode(ask: Ask, memo: TenantMemo | None) -> Encoded:
    request, target = ask.request, ask.target
    fit = memo.fit_schema if memo else fit_schema
    if memo and (kept := memo.prefix_for(request, target, ask.fallback)):
        with suppress(_NeedsWholeHistory):
            bookmark = kept.bookmark(request.history, target.wrote)
            plan, repairs = make_plan(ask, bookmark, fit)
            if kept.checkpoint and not _starts_with_reply(plan.entries):
                raise _NeedsWholeHistory
            grown, plan = _settled(kept, bookmark, request, plan, target, repairs)
            memo.keep(request, grown)
            return _write(ask, plan, repairs, grown if grown.checkpoint else None)
    return _write(ask, *make_plan(ask, None, fit))


def _write(
    ask: Ask, plan: Plan, repairs: Sequence[Repair], prefix: Prefix | None = None
) -> Encoded:
    """Writes the plan's entries, after a `prefix` that is in wire form already."""
    request, target = ask.request, ask.target
    prewarm = target.dialect.prewarm(plan) if target.vendor.cache.prewarm else None
    fewest = max(target.dialect.min_output_tokens, (plan.thought.budget or 0) + 1)
    extras = request.extra_body or {}
    if ask.refresh:
        plan = replace(plan, max_tokens=fewest, omits_limit=False)
        unlimited = {name: value for name, value in extras.items() if name not in _TOKEN_LIMITS}
        extras = merged(unlimited, prewarm or {})
    draft = target.dialect.encode(plan)
    if prefix and not holds_both_anchors(ask, plan, draft):
        raise _NeedsWholeHistory
    segments = segments_of(outline_of(request, plan, draft, target.dialect))
    hashes = fingerprint(segments, prefix.fingerprint if prefix else None)
    markers = add_markers(ask, plan, draft)
    route = target.vendor.route
    ours = reduce(_without, target.vendor.quirks.omits, route.adapted(draft.body))
    body = merged(ours, extras, extending="tools")
    if prefix:
        head = len(segments) - len(plan.entries)
        segments[head:head] = prefix.segments
        written = prefix.spliced_into(body, target.dialect.history_field or "", draft.history_start)
    else:
        written = to_json(body)
    path = route.path_for(plan.model, stream=plan.stream) or draft.path
    url = joined_url(target.vendor.base_url, path)
    return Encoded(
        ask=ask,
        url=url,
        headers=_headers(
            draft.headers,
            _routing_headers(plan),
            target.vendor.headers,
            request.extra_headers or {},
        ),
        body=written,
        markers=markers,
        repairs=tuple(repairs),
        send=target.send_of(
            segments,
            ask.cache,
            fingerprint=hashes,
            marked=bool(markers),
            refresh=ask.refresh,
            summary=summary_digest(request.history),
            summarising=ask.summarising,
            refused_tier=request.tier if ask.tier_refused else None,
            refresh_tokens=0 if prewarm else fewest,
        ),
        expectation=Expectation(
            target=target,
            url=url,
            stream=plan.stream,
            refresh=ask.refresh,
            cache=ask.cache,
            marked=bool(markers),
            tier=ask.tier,
            tool_names=plan.tooling.names,
            request=request,
            unsent_stops=() if plan.stop else request.stop or (),
        ),
    )


def _without(node: Any, path: str) -> Any:
    """A copy of `node` without the field at a dotted path. In a list, each item loses it."""
    if isinstance(node, list):
        return [_without(item, path) for item in node]
    name, _, inner = path.partition(".")
    if not (isinstance(node, dict) and name in node):
        return node
    if inner:
        return node | {name: _without(node[name], inner)}
    return {key: value for key, value in node.items() if key != name}


def _settled(
    prefix: Prefix,
    bookmark: Bookmark,
    request: Request,
    plan: Plan,
    target: Target,
    repairs: Sequence[Repair],
) -> tuple[Prefix, Plan]:
    """Moves the entries that have settled out of the plan, and into the prefix."""
    settled, rest = plan.entries[: bookmark.entries_before], plan.entries[bookmark.entries_before :]
    # Whether a note stands in for old media depends on what comes later, so it never settles.
    has_notes = any(repair.kind == "media" for repair in repairs)
    if bookmark.reached and settled and _starts_with_reply(rest) and not has_notes:
        prefix = prefix.extended(request, replace(plan, entries=settled), target, bookmark.reached)
        plan = replace(plan, entries=rest)
    return prefix, replace(plan, carried=prefix.carried)


def _starts_with_reply(entries: Sequence[Entry]) -> bool:
    """A reply after a question opens a new item in every dialect, so the list can be cut there."""
    return bool(entries) and entries[0].role == "assistant"


def _routing_headers(plan: Plan) -> dict[str, str]:
    quirks, session, headers = plan.vendor.quirks, plan.session_id, {}
    if quirks.session_header and session and plan.cache != "off":
        verbatim = fits_in_header(session) and " " not in session
        headers[quirks.session_header] = session_key(session, verbatim=verbatim)
    if quirks.tier_header and plan.tier:
        headers[quirks.tier_header] = plan.tier
    return headers


def _headers(*layers: Mapping[str, str]) -> dict[str, str]:
    headers = {"content-type": "application/json"}
    for layer in layers:
        for name, value in layer.items():
            if not (_HEADER_NAME.fullmatch(name) and fits_in_header(value)):
                raise InvalidRequestError(
                    f"the header {name[:64]!r} needs a plain name and a printable ASCII value"
                )
            name, value = name.lower(), value.strip()
            joined = name in _LIST_HEADERS and name in headers
            headers[name] = f"{headers[name]},{value}" if joined else value
    return headers
