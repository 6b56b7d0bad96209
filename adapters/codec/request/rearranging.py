"""Retells a repaired history for the few models that cannot take it in its usual order."""

from warmwire.adapters.codec.vendors import Quirks
from warmwire.domain.history.entries import Entry
from warmwire.domain.history.messages import Text, ToolCall
from warmwire.domain.request import SystemBlock


def is_rearranged(quirks: Quirks) -> bool:
    return quirks.single_calls or quirks.system_role == "user"


def rearranged(
    system: list[SystemBlock], entries: list[Entry], quirks: Quirks
) -> tuple[list[SystemBlock], list[Entry]]:
    if quirks.single_calls:
        entries = _one_call_a_reply(entries)
    if not (system and quirks.system_role == "user"):
        return system, entries
    first, texts = entries[0], [Text(block.text) for block in system]
    if first.role == "user":
        return [], [Entry(first.index, "user", [*texts, *first.parts]), *entries[1:]]
    return [], [Entry(first.index, "user", texts), *entries]


def _one_call_a_reply(entries: list[Entry]) -> list[Entry]:
    """Each call after a reply's first becomes a reply of its own, just before its result."""
    retold: list[Entry] = []
    moved: dict[str, Entry] = {}
    for entry in entries:
        for call in [part for part in entry.parts if isinstance(part, ToolCall)][1:]:
            moved[call.id] = Entry(entry.index, "assistant", [call], is_filler=True)
            entry.parts = [part for part in entry.parts if part is not call]
        if entry.call and entry.call.id in moved:
            retold.append(moved.pop(entry.call.id))
        retold.append(entry)
    return retold
