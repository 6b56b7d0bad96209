"""Adds our cache markers to a request that another client wrote without any."""

from collections.abc import Collection

from warmwire.adapters.codec.dialects import Json, MarkerSlot, marker
from warmwire.adapters.codec.foreign.requests import reading_of
from warmwire.adapters.codec.target import Target
from warmwire.domain.cache.anchors import choose_markers
from warmwire.domain.history.entries import Entry
from warmwire.domain.request import CacheMode


def add_markers(body: Json, target: Target, mode: CacheMode, only: Collection[str] | None) -> bool:
    """Mark `body` in place, where our own request would be marked. False if nothing could be.

    With `only`, the request is marked as if it ended after the segments at those paths.
    """

    def wanted(path: str) -> bool:
        return only is None or path in only

    if target.vendor.cache.markers == "cache_point":
        return False  # That is a block of its own, and no field that a block can be given.
    rules, reading = target.vendor.cache, reading_of(body, target.dialect)
    loaded = [tool for tool in reading.tools if not tool.wire.get("defer_loading")]
    tools = [tool.wire for tool in loaded if wanted(f"tools[{tool.name}].parameters")]
    turns = [turn for turn in reading.turns if wanted(f"messages[{turn.index}]")]
    system = [i for i in range(len(reading.system)) if wanted(f"system[{i}]")]
    system_slot = reading.system_slot if system else None
    if system and system[-1] < len(reading.system) - 1:
        steady = {"system": body["system"][: system[-1] + 1]} if "system" in body else None
        system_slot = MarkerSlot(steady, "system") if steady else None
    # Left in its implicit mode, a vendor of breakpoints takes one of the slots itself.
    taken = 1 if rules.markers == "breakpoint" else 0
    chosen = choose_markers(
        tools=len(tools) if rules.marks_tools else 0,
        system=[system_slot is not None],
        entries=[
            Entry(t.index, "assistant" if t.role == "assistant" else "user", ()) for t in turns
        ],
        markable=[turn.slot is not None for turn in turns],
        answered_elsewhere=lambda entry: False,
        limit=rules.max_markers - taken,
    )
    slots: list[MarkerSlot | None] = [turns[i].slot for i in chosen.entries]
    slots += [system_slot for _ in chosen.system]
    blocks = [tools[i] for i in chosen.tools] + [slot.block() for slot in slots if slot]
    for block in blocks:
        block.update(marker(rules, mode))
    return bool(blocks)
