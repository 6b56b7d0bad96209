"""The misses that can be seen coming before a request is sent, for forecasts and verdicts."""

from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.fingerprint import IMAGES, Change, Excerpt
from warmwire.domain.cache.report import Cause, Forecast

_BY_KIND: dict[str, tuple[Cause, str]] = {
    "reordered": ("changed", "the order of the tools changed at {path}; send them in one order"),
    "toolset": (
        "declared",
        "the set of tools changed at {path}; a ToolChange in the history would keep the cache",
    ),
    "added": ("declared", "{path} had to join the list of tools, as this model has no other way"),
    "rewound": ("rewound", "the conversation went back to {path}"),
}


def forecast(comparison: Comparison) -> Forecast:
    baseline = comparison.baseline
    in_the_way = comparison.change or comparison.expired
    if in_the_way and can_miss(comparison) and (miss := foreseen_miss(comparison)):
        return miss
    if not baseline or not baseline.tokens:
        return Forecast(read_tokens=0, reason="nothing is known to be cached yet")
    reason = f"the prefix is intact, so {baseline.tokens:,} tokens should be read"
    return Forecast(read_tokens=baseline.tokens, reason=reason)


def can_miss(comparison: Comparison) -> bool:
    """Whether there is a count to fall short of, or else hashes that show a change."""
    baseline = comparison.baseline
    return bool(baseline and (baseline.tokens or (baseline.uncounted and comparison.change)))


def foreseen_miss(comparison: Comparison) -> Forecast | None:
    """A miss that could be seen coming before the call was sent."""
    if not (found := _foreseen_cause(comparison)):
        return None
    change, seen = comparison.change, comparison.excerpt
    return Forecast(
        cause=found[0],
        reason=found[1],
        read_tokens=0 if comparison.expired else None,
        path=change.path if change else None,
        offset=seen.offset if seen else None,
        before=seen.before if seen else None,
        after=seen.after if seen else None,
    )


def _foreseen_cause(comparison: Comparison) -> tuple[Cause, str] | None:
    if comparison.declared:
        return "declared", f"declared by {', '.join(map(str, comparison.declared))}"
    if change := comparison.change:
        if comparison.upgraded and change.kind in ("changed", "reordered"):
            # A system block is hashed as its caller wrote it, so an edit is the likelier cause.
            cause: Cause = "changed" if change.path.startswith("system") else "declared"
            return cause, (
                f"{change.path} differs after an upgrade of warmwire, which may write it in "
                "other bytes; that costs one miss"
            )
        return _cause_of(change, comparison.excerpt)
    if comparison.expired:
        pause = f"the entry expired during a pause of {comparison.gap:.0f} s"
        remedies = " or ".join(comparison.remedies)
        return "expired", f"{pause}; consider {remedies}" if remedies else pause
    return None


def _cause_of(change: Change, seen: Excerpt | None) -> tuple[Cause, str]:
    if change.kind != "changed":
        cause, reason = _BY_KIND[change.kind]
        return cause, reason.format(path=change.path)
    if change.path == IMAGES:
        return "changed", (
            f"{IMAGES} changed: this model rewrites its cached messages when a conversation "
            "gains its first image or loses its last"
        )
    where = f" at offset {seen.offset}" if seen else ""
    remedy = "keep it stable"
    if change.path.startswith("system"):
        remedy = "say what is new in a System message instead"
    return "changed", (
        f"{change.path} changed{where} after it was sent; "
        f"{remedy}, or declare it with record_invalidation"
    )
