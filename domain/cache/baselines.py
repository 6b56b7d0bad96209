"""Sets a request against its session's baseline, and works out the baseline that it leaves."""

from warmwire.domain.cache import journal
from warmwire.domain.cache.comparison import Comparison, Repeat, Switch, is_side_call
from warmwire.domain.cache.fingerprint import IMAGES, Change, compare, excerpt, messages_in
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import RELEASE, Baseline, Invalidation, Session
from warmwire.domain.usage import Usage, reports_cache


def look_ahead(session: Session, send: Send, last: Send | None = None) -> Comparison:
    """`last` is the session's last good request, if its text is still held, for an excerpt."""
    journal.bind(session, send.sent_at)
    baselines = session.baselines
    if send.mode == "off" or (baseline := baselines.get(send.target)) is None:
        return Comparison(
            sent_at=send.sent_at,
            declarations=session.declarations,
            previous_target=last_target(session),
            switch=_switch(session, send),
            has_cache=send.has_cache,
        )
    if not send.segments:
        return Comparison(
            sent_at=send.sent_at,
            declarations=session.declarations,
            baseline=baseline,
            declared=_excuses(session, baseline, send),
            switch=_switch(session, send) if len(baselines) > 1 else None,
            has_cache=send.has_cache,
        )
    change, seen = compare(baseline.fingerprint, send.fingerprint, send.segments), None
    if change and change.kind == "changed" and last and last.fingerprint == baseline.fingerprint:
        seen = excerpt(change, last.segments, send.segments)
    return Comparison(
        sent_at=send.sent_at,
        declarations=session.declarations,
        baseline=baseline,
        change=change,
        declared=_excuses(session, baseline, send) or _excuses_of_ours(baseline, send, change),
        has_cache=send.has_cache,
        upgraded=baseline.release != RELEASE,
        repeat=_repeat_of(baseline, send, change),
        excerpt=seen,
        thinking_dropped_from=_loop_losing_its_thinking(baseline, send),
        remedies=_remedies_for_expiry(send),
    )


def last_target(session: Session) -> str | None:
    """The model that the session used last."""
    baselines = session.baselines
    return max(baselines, key=lambda target: baselines[target].sent_at, default=None)


def _switch(session: Session, send: Send) -> Switch | None:
    """The live entry that another model holds of a conversation of which only counts are known."""
    if send.segments or not (target := last_target(session)):
        return None
    last, own = session.baselines[target], session.baselines.get(send.target)
    alive = send.sent_at - last.refreshed_at <= (last.lifetime or send.rules.surely_kept_for)
    compacted = last.declarations < session.declarations
    if last is own or compacted or not alive or (own and is_side_call(last.tokens, own.tokens)):
        return None
    return Switch(target, last.tokens)


def _repeat_of(baseline: Baseline, send: Send, change: Change | None) -> Repeat:
    if change:
        # A step back repeats an earlier request, and a tool that arrives does so once.
        harmless = change.kind == "added" or (change.kind == "rewound" and change.position is None)
        return Repeat(departure=None if harmless else change.path)
    return Repeat(
        share=baseline.fingerprint.size / max(send.fingerprint.size, 1),
        pause=send.sent_at - baseline.refreshed_at,
        unread=baseline.unread_repeats,
    )


def _excuses(session: Session, baseline: Baseline, send: Send) -> list[Invalidation]:
    """A declaration holds until a call succeeds, but only for the change that it was spent on."""
    if baseline.declarations >= session.declarations:
        return []
    if baseline.excused and baseline.excused_by == session.declarations:
        further = compare(baseline.excused, send.fingerprint, send.segments)
        if further and further.kind != "rewound":
            return []
    return session.declared


def _excuses_of_ours(baseline: Baseline, send: Send, change: Change | None) -> list[Invalidation]:
    """A change that warmwire made itself needs no declaration. An edit beside it still does."""
    path = change.path if change else ""
    summarised = send.summary != baseline.summary and path.startswith(("messages", IMAGES))
    if summarised or (send.summarising and path.startswith("settings")):
        source, detail = "compaction", "a summary"
    elif path == "settings.tier" and (send.refused_tier or baseline.refused_tier):
        source, detail = "tier", "the vendor refused the one that was asked for"
    else:
        return []
    return [Invalidation(at=send.sent_at, source=source, detail=detail)]


def spend_excuse(session: Session, send: Send, comparison: Comparison) -> None:
    """Tie the declaration that covered a failed request to that request's own change."""
    baseline = session.baselines.get(send.target)
    if baseline and comparison.declared and not _awaits_rebuild(send, comparison):
        baseline.excused, baseline.excused_by = send.fingerprint, comparison.declarations


def _awaits_rebuild(send: Send, comparison: Comparison) -> bool:
    """Whether a compaction was declared, and this request is not yet the compacted one."""
    declared_once = any(entry.once for entry in comparison.declared)
    return declared_once and bool(send.segments) and not comparison.change


def _loop_losing_its_thinking(baseline: Baseline, send: Send) -> int:
    if not send.rules.drops_old_thinking:
        return 0
    messages, cached = messages_in(send.segments), len(baseline.fingerprint.messages)
    user_turns = [position for position, message in enumerate(messages) if message.from_user]
    if not user_turns or user_turns[-1] < cached:
        return 0
    loop = messages[max((turn for turn in user_turns if turn < cached), default=0) : cached]
    return len(loop) if any(message.holds_thinking for message in loop) else 0


def _remedies_for_expiry(send: Send) -> list[str]:
    offered = {
        "cache='long'": send.rules.long_ttl and send.mode != "long",
        "keep_warm=True": send.rules.lifetime and not send.keep_warm,
    }
    return [remedy for remedy, unused in offered.items() if unused]


def next_baseline(
    session: Session, send: Send, comparison: Comparison | None, ending: Ending, report: CacheReport
) -> Baseline:
    usage, previous = ending.usage, session.baselines.get(send.target)
    cached = send.rules.left_cached(usage)
    if (usage.input_tokens or 0) < send.rules.minimum_tokens or _went_uncached(send, usage):
        cached = 0
    baseline = Baseline(
        fingerprint=send.fingerprint,
        # Server-side tools add up the usage of several hidden calls, which is no prompt's size.
        tokens=0 if ending.ran_server_tools else cached,
        uncounted=ending.ran_server_tools and cached > 0,
        input_tokens=0 if ending.ran_server_tools else usage.input_tokens or 0,
        sent_at=send.sent_at,
        refreshed_at=send.sent_at,
        lifetime=send.rules.lifetime_for(send.mode),
        declarations=min((comparison or session).declarations, session.declarations),
        ever_reported=reports_cache(usage),
        ever_read=bool(usage.cache_read_input_tokens),
        release=RELEASE,
        summary=send.summary,
        refused_tier=send.refused_tier,
        reply_id=ending.reply_id,
    )
    if comparison:
        baseline.unread_repeats = comparison.repeat.unread_after(usage, send.rules)
        baseline.departed = comparison.repeat.departure is not None
    if previous:
        _carry_over(previous, baseline, report, comparison.change if comparison else None)
    if previous and comparison and not comparison.change:
        _keep_entry(previous, baseline, usage)
    if previous and comparison and _awaits_rebuild(send, comparison):
        baseline.declarations = previous.declarations
    if send.segments and send.segments[-1].from_user:
        baseline.tokens_at_user_turn = baseline.tokens
    return baseline


def _went_uncached(send: Send, usage: Usage) -> bool:
    """Whether the markers were missing, at a vendor that then caches nothing and may not say so."""
    unmarked = send.rules.needs_markers and bool(send.segments) and not send.marked
    return unmarked and send.rules.promises_hits and not reports_cache(usage)


def _carry_over(
    previous: Baseline, baseline: Baseline, report: CacheReport, change: Change | None
) -> None:
    """What this model's cache has done so far."""
    if report.cause in ("vendor", "stopped") and not baseline.ever_read:
        baseline.empty_reads = previous.empty_reads + 1
    if report.cause and change and change.kind == "toolset":
        baseline.toolset_misses = previous.toolset_misses + 1
    baseline.ever_reported |= previous.ever_reported
    baseline.ever_read |= previous.ever_read


def _keep_entry(previous: Baseline, baseline: Baseline, usage: Usage) -> None:
    """What still holds when the prefix did not move."""
    baseline.tokens_at_user_turn = previous.tokens_at_user_turn
    # Tokens keep the lifetime that they were written with, and the shortest one ends the prefix.
    if usage.cache_read_input_tokens and previous.lifetime and baseline.lifetime:
        wrote = usage.cache_write_input_tokens != 0
        baseline.lifetime = (
            min(previous.lifetime, baseline.lifetime) if wrote else previous.lifetime
        )
