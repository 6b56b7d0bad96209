"""Puts cache markers into a draft, at the places that the domain's anchor rules choose."""

from typing import Any

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import Draft, Plan
from warmwire.adapters.codec.request.plan import system_prompt
from warmwire.domain.cache.anchors import Markers, choose_markers
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Assistant

_ANCHORS = 2


def add_markers(ask: Ask, plan: Plan, draft: Draft) -> tuple[str, ...]:
    """Gives the caller's paths of what was marked."""
    if not _is_marked(plan):
        return ()
    request, target = ask.request, ask.target
    # A top-level marker of the caller's own takes one of the slots.
    taken = 1 if "cache_control" in (request.extra_body or ()) else 0
    chosen = _choose(ask, plan, draft, target.vendor.cache.max_markers - taken)
    name_of, system_paths = plan.tooling.given_name, list(system_prompt(request))
    marked: list[tuple[str, Any]] = [
        *((f"tools[{name_of(plan.tools[i].name)}]", draft.tool_slots[i]) for i in chosen.tools),
        *((system_paths[i], draft.system_slots[i]) for i in chosen.system),
        *((f"messages[{plan.entries[i].index}]", draft.message_slots[i]) for i in chosen.entries),
    ]
    marked = [(path, slot) for path, slot in marked if path not in ask.unmarked]
    for _, slot in marked:
        target.dialect.mark(slot, plan)
    return tuple(path for path, _ in marked)


def holds_both_anchors(ask: Ask, plan: Plan, draft: Draft) -> bool:
    """Whether a plan for the end of a history gets the anchors that the whole history would."""
    if not _is_marked(plan):
        return True
    replies = (entry for entry in plan.entries if entry.role == "assistant" and not entry.is_filler)
    has_own_reply = any(_is_own(entry, ask) for entry in replies)
    return has_own_reply and len(_choose(ask, plan, draft, _ANCHORS).entries) == _ANCHORS


def _is_marked(plan: Plan) -> bool:
    return plan.cache != "off" and plan.takes_markers


def _is_own(entry: Entry, ask: Ask) -> bool:
    reply = ask.request.history[entry.index]
    assert isinstance(reply, Assistant)
    return ask.target.wrote(reply)


def _choose(ask: Ask, plan: Plan, draft: Draft, limit: int) -> Markers:
    markable = [slot is not None for slot in draft.message_slots]
    if ask.history_is_cold:
        markable = [False] * len(markable)
    elif ask.summarising and markable:
        markable[-1] = False  # No later request will read the instruction.
    return choose_markers(
        tools=len(draft.tool_slots) if plan.vendor.cache.marks_tools else 0,
        system=[block.cache for block in plan.system[: len(draft.system_slots)]],
        entries=plan.entries,
        markable=markable,
        answered_elsewhere=lambda entry: not _is_own(entry, ask),
        limit=limit,
    )
