from collections.abc import Iterable
from itertools import pairwise

from warmwire.adapters.catalog.listed import listed_ids, listed_vendor
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request import ADDED_TOOLS, Encoded, encode
from warmwire.adapters.codec.target import model_for, split_spec, target_for
from warmwire.adapters.codec.vendors import BUILT_IN, own_id
from warmwire.domain.cache.fingerprint import Segment, compare, excerpt, fingerprint
from warmwire.domain.errors import ConfigError
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import Request


def assert_prefix_stable(requests: Iterable[Request], *, spec: str = "anthropic") -> None:
    """Fail unless each request only appends to the one before it in its session.

    The requests are compared as the built-in vendor in `spec` would receive them. A
    `ToolChange` counts as appending, even where that vendor has to lengthen its tools list. After
    a new `Summary`, only the tools and the system prompt must be as they were.
    """
    __tracebackhide__ = True
    sessions: dict[str | None, list[tuple[int, Encoded]]] = {}
    for number, request in enumerate(requests, start=1):
        sessions.setdefault(request.session_id, []).append((number, _encode(request, spec)))
    pairs = [pair for session in sessions.values() for pair in pairwise(session)]
    if not pairs:
        raise AssertionError("there is nothing to compare: no session has two requests")
    for (earlier, old), (later, new) in pairs:
        moved = f"the prefix moved between requests {earlier} and {later}"
        if old.ask.target.model != new.ask.target.model:
            raise AssertionError(f"{moved}: {old.ask.target.model} became {new.ask.target.model}")
        before, after = _undeclared(old), _undeclared(new)
        if old.send.summary != new.send.summary:
            before = [segment for segment in before if segment.section in ("tools", "system")]
            after = [segment for segment in after if segment.section in ("tools", "system")]
        change = compare(fingerprint(before), fingerprint(after), after)
        if change and change.kind == "toolset":
            raise AssertionError(f"{moved}: {change.path} came or went")
        if change:
            seen = excerpt(change, before, after)
            raise AssertionError(
                f"{moved}, at {change.path}, offset {seen.offset}\n"
                f"  before: {seen.before!r}\n  after:  {seen.after!r}"
            )


def _undeclared(encoded: Encoded) -> list[Segment]:
    return [
        segment for segment in encoded.send.segments if not segment.path.startswith(ADDED_TOOLS)
    ]


def _encode(request: Request, spec: str) -> Encoded:
    vendor_id, model = split_spec(spec)
    vendor = BUILT_IN.get(own_id(vendor_id))
    if vendor is None and vendor_id in listed_ids():
        vendor = listed_vendor(vendor_id)
    if vendor is None:
        raise ConfigError(f"{vendor_id!r} is not a built-in vendor")
    name = model_for(vendor, request.model, model)
    return encode(
        Ask(request, target_for(vendor, DIALECTS, name, ModelFacts(supports_images=True)))
    )
