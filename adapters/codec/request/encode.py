"""Plans a request, has its dialect write it, fingerprints it, and only then adds the markers."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from warmwire.adapters.codec.dialects.dialect import Plan
from warmwire.adapters.codec.dialects.fields import session_key, to_json
from warmwire.adapters.codec.request.markers import add_markers, holds_both_anchors
from warmwire.adapters.codec.request.memo import Prefix, Shelf
from warmwire.adapters.codec.request.origins import origin_in
from warmwire.adapters.codec.request.plan import make_plan
from warmwire.adapters.codec.request.segments import outline_of, segments_of
from warmwire.adapters.codec.request.tools import fit_schema
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors.route import joined_url
from warmwire.domain.cache.fingerprint import Fingerprint, Segment, fingerprint
from warmwire.domain.cache.send import Send
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.history.entries import Bookmark, Entry, Repair
from warmwire.domain.merging import merged
from warmwire.domain.request import CacheMode, Request
from warmwire.domain.text import fits_in_header, mend_surrogates

_HEADER_NAME = re.compile(r"[a-zA-Z0-9!#$%&'*+.^_`|~-]+")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_LIST_HEADERS = ("anthropic-beta",)


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Encoded:
    """A request that is ready to send, with all that it was made from."""

    request: Request
    target: Target
    stream: bool
    refresh: bool
    cache: CacheMode
    refresh_tokens: int
    url: str
    headers: dict[str, str]
    body: bytes
    segments: Sequence[Segment]
    markers: tuple[str, ...]
    repairs: tuple[Repair, ...]
    # The journal entries that explain this call, which a recording keeps.
    declared: tuple[Invalidation, ...] = ()
    # That of `segments`, if it is known already.
    fingerprint: Fingerprint | None = None
    fallback: bool = False
    # The caller's name for each tool that goes by another on the wire.
    tool_names: Mapping[str, str] = field(default_factory=dict)

    def origin_of(self, field: str, index: int, part: int | None = None) -> str | None:
        """The caller's path, such as `messages[4]` or `tools[read]`, for a position in the body.

        `field` names one of the body's lists. Where several messages were joined into one, `part`
        is the position in its content; without it, the first of them is given.
        """
        if field != "tools" and field in (self.request.extra_body or ()):
            return None
        # Only a refusal asks, so the draft is written again rather than kept.
        plan, _ = make_plan(
            self.request,
            self.target,
            stream=self.stream,
            default_cache=self.cache,
            fallback=self.fallback,
        )
        draft = self.target.dialect.encode(plan)
        add_markers(self.request, plan, draft, self.target)
        return origin_in(plan, draft, field, index, part)

    def as_send(self, id: str, sent_at: float) -> Send:
        """This request as the ledger sees it."""
        return Send(
            id=id,
            target=str(self.target),
            sent_at=sent_at,
            segments=self.segments,
            fingerprint=self.fingerprint or fingerprint(self.segments),
            rules=self.target.vendor.cache,
            prices=self.target.prices,
            mode=self.cache,
            marked=bool(self.markers),
            refresh=self.refresh,
            refresh_tokens=self.refresh_tokens,
        )


def encode(
    request: Request,
    target: Target,
    *,
    stream: bool = False,
    default_cache: CacheMode = "short",
    refresh: bool = False,
    fallback: bool = False,
    memo: Shelf | None = None,
) -> Encoded:
    """With `refresh`, the same prefix goes out in the cheapest form that the vendor accepts.

    With `fallback`, a note stands in for old media that the target cannot take. A `memo` saves
    work, and changes nothing else.
    """
    how = _How(stream, request.cache or default_cache, refresh, fallback, memo)
    try:
        try:
            return _encode(request, target, how)
        except UnicodeEncodeError:
            # Lone surrogates are rare, so they are looked for only once one has been met.
            mended = mend_surrogates(request)
            encoded = _encode(mended, target, how)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError(f"the request cannot be written as JSON: {error}") from None
    pairs = enumerate(zip(request.history, mended.history, strict=True))
    paths = [f"messages[{index}]" for index, (given, sent) in pairs if given != sent]
    repairs = [
        Repair(kind="surrogates", path=path, detail="lone surrogates were replaced")
        for path in paths or ["request"]
    ]
    return replace(encoded, repairs=(*encoded.repairs, *repairs))


class _How(NamedTuple):
    stream: bool
    cache: CacheMode
    refresh: bool
    fallback: bool
    memo: Shelf | None


class _NeedsWholeHistory(Exception):
    """The request cannot be written without looking inside the kept prefix."""


def _encode(request: Request, target: Target, how: _How) -> Encoded:
    if how.memo and (kept := how.memo.prefix_for(request, target, how.fallback)):
        with suppress(_NeedsWholeHistory):
            bookmark = kept.bookmark(request.history, target.wrote)
            plan, repairs = _plan(request, target, how, bookmark)
            if kept.checkpoint and not _starts_with_reply(plan.entries):
                raise _NeedsWholeHistory
            grown, plan = _settled(kept, bookmark, request, plan, target, repairs)
            how.memo.keep(request, grown)
            return _write(request, target, how, plan, repairs, grown if grown.checkpoint else None)
    return _write(request, target, how, *_plan(request, target, how))


def _plan(
    request: Request, target: Target, how: _How, bookmark: Bookmark | None = None
) -> tuple[Plan, list[Repair]]:
    return make_plan(
        request,
        target,
        stream=how.stream,
        default_cache=how.cache,
        fallback=how.fallback,
        bookmark=bookmark,
        fit=how.memo.fit_schema if how.memo else fit_schema,
    )


def _write(
    request: Request,
    target: Target,
    how: _How,
    plan: Plan,
    repairs: Sequence[Repair],
    prefix: Prefix | None = None,
) -> Encoded:
    """Writes the plan's entries, after a `prefix` that is in wire form already."""
    prewarm = target.dialect.prewarm(plan) if target.vendor.cache.prewarm else None
    fewest = max(target.dialect.min_output_tokens, (plan.thought.budget or 0) + 1)
    extras = request.extra_body or {}
    if how.refresh:
        plan = replace(plan, max_tokens=fewest)
        unlimited = {name: value for name, value in extras.items() if name not in _TOKEN_LIMITS}
        extras = merged(unlimited, prewarm or {})
    draft = target.dialect.encode(plan)
    if prefix and not holds_both_anchors(request, plan, draft, target):
        raise _NeedsWholeHistory
    segments = segments_of(outline_of(request, plan, draft, target.dialect))
    hashes = fingerprint(segments, prefix.fingerprint if prefix else None)
    markers = add_markers(request, plan, draft, target)
    route = target.vendor.route
    body = merged(route.adapted(draft.body), extras, extending="tools")
    if prefix:
        head = len(segments) - len(plan.entries)
        segments[head:head] = prefix.segments
        written = prefix.spliced_into(body, target.dialect.history_field or "", draft.history_start)
    else:
        written = to_json(body)
    path = route.path_for(plan.model, stream=how.stream) or draft.path
    return Encoded(
        request=request,
        target=target,
        stream=how.stream,
        refresh=how.refresh,
        cache=plan.cache,
        refresh_tokens=0 if prewarm else fewest,
        url=joined_url(target.vendor.base_url, path),
        headers=_headers(
            draft.headers, _session_header(plan), target.vendor.headers, request.extra_headers or {}
        ),
        body=written,
        segments=segments,
        fingerprint=hashes,
        markers=markers,
        repairs=tuple(repairs),
        fallback=how.fallback,
        tool_names=plan.tooling.names,
    )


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


def _session_header(plan: Plan) -> dict[str, str]:
    name, session = plan.vendor.quirks.session_header, plan.session_id
    if not (name and session and plan.cache != "off"):
        return {}
    return {name: session_key(session, verbatim=fits_in_header(session) and " " not in session)}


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
