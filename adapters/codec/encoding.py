"""Plans a request, has its dialect write it, fingerprints it, and only then adds the markers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from warmwire.adapters.codec.dialects.dialect import Draft, Plan
from warmwire.adapters.codec.dialects.fields import session_key
from warmwire.adapters.codec.origins import origin_in
from warmwire.adapters.codec.planning import make_plan, system_prompt
from warmwire.adapters.codec.segments import outline_of, segments_of
from warmwire.adapters.codec.target import Target
from warmwire.adapters.codec.vendors.route import joined_url
from warmwire.domain.cache import ledger
from warmwire.domain.cache.anchors import choose_markers
from warmwire.domain.cache.fingerprint import Segment, fingerprint
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.merging import merged
from warmwire.domain.messages import Assistant
from warmwire.domain.repair import Entry, Repair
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
        _add_markers(self.request, plan, draft, self.target)
        return origin_in(plan, draft, field, index, part)

    def as_send(self, id: str, sent_at: float) -> ledger.Send:
        """This request as the ledger sees it."""
        return ledger.Send(
            id=id,
            target=str(self.target),
            sent_at=sent_at,
            segments=self.segments,
            fingerprint=fingerprint(self.segments),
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
) -> Encoded:
    """With `refresh`, the same prefix goes out in the cheapest form that the vendor accepts.

    With `fallback`, a note stands in for old media that the target cannot take.
    """
    try:
        try:
            return _encode(request, target, stream, default_cache, refresh, fallback)
        except UnicodeEncodeError:
            # Lone surrogates are rare, so they are looked for only once one has been met.
            mended = mend_surrogates(request)
            encoded = _encode(mended, target, stream, default_cache, refresh, fallback)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError(f"the request cannot be written as JSON: {error}") from None
    pairs = enumerate(zip(request.history, mended.history, strict=True))
    paths = [f"messages[{index}]" for index, (given, sent) in pairs if given != sent]
    repairs = [
        Repair(kind="surrogates", path=path, detail="lone surrogates were replaced")
        for path in paths or ["request"]
    ]
    return replace(encoded, repairs=(*encoded.repairs, *repairs))


def _encode(
    request: Request,
    target: Target,
    stream: bool,
    default_cache: CacheMode,
    refresh: bool,
    fallback: bool,
) -> Encoded:
    plan, repairs = make_plan(
        request, target, stream=stream, default_cache=default_cache, fallback=fallback
    )
    prewarm = target.dialect.prewarm(plan) if target.vendor.cache.prewarm else None
    fewest = max(target.dialect.min_output_tokens, (plan.thought.budget or 0) + 1)
    extras = request.extra_body or {}
    if refresh:
        plan = replace(plan, max_tokens=fewest)
        unlimited = {name: value for name, value in extras.items() if name not in _TOKEN_LIMITS}
        extras = merged(unlimited, prewarm or {})
    draft = target.dialect.encode(plan)
    segments = segments_of(outline_of(request, plan, draft, target.dialect))
    markers = _add_markers(request, plan, draft, target)
    route = target.vendor.route
    path = route.path_for(plan.model, stream=stream) or draft.path
    body = merged(route.adapted(draft.body), extras, extending="tools")
    return Encoded(
        request=request,
        target=target,
        stream=stream,
        refresh=refresh,
        cache=plan.cache,
        refresh_tokens=0 if prewarm else fewest,
        url=joined_url(target.vendor.base_url, path),
        headers=_headers(
            draft.headers, _session_header(plan), target.vendor.headers, request.extra_headers or {}
        ),
        body=msgspec.json.encode(body),
        segments=segments,
        markers=markers,
        repairs=tuple(repairs),
        fallback=fallback,
        tool_names=plan.tooling.names,
    )


def _add_markers(request: Request, plan: Plan, draft: Draft, target: Target) -> tuple[str, ...]:
    if plan.cache == "off" or not plan.takes_markers:
        return ()
    rules, history = target.vendor.cache, request.history
    # A top-level marker of the caller's own takes one of the slots.
    taken = 1 if "cache_control" in (request.extra_body or ()) else 0

    def answered_elsewhere(entry: Entry) -> bool:
        reply = history[entry.index]
        assert isinstance(reply, Assistant)
        return bool(reply.provider) and f"{reply.provider}/{reply.model}" != str(target)

    chosen = choose_markers(
        tools=len(draft.tool_slots) if rules.marks_tools else 0,
        system=[block.cache for block in plan.system],
        entries=plan.entries,
        markable=[slot is not None for slot in draft.message_slots],
        answered_elsewhere=answered_elsewhere,
        limit=rules.max_markers - taken,
    )
    name_of, system_paths = plan.tooling.given_name, list(system_prompt(request))
    marked: list[tuple[str, Any]] = [
        *((f"tools[{name_of(plan.tools[i].name)}]", draft.tool_slots[i]) for i in chosen.tools),
        *((system_paths[i], draft.system_slots[i]) for i in chosen.system),
        *((f"messages[{plan.entries[i].index}]", draft.message_slots[i]) for i in chosen.entries),
    ]
    for _, slot in marked:
        target.dialect.mark(slot, plan)
    return tuple(path for path, _ in marked)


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
