"""Finds the block that an event of a Responses stream is about.

An event names its item by an index, an id or a call id. Hosts leave out some, reuse some and
change others from one event to the next, and may send an item's deltas before they announce it.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from warmwire.adapters.codec.dialects.reply import Block, Kind, Label, Reply
from warmwire.adapters.codec.dialects.shared.fields import Json

_KINDS: dict[str, Kind] = {"message": "text", "reasoning": "thinking", "function_call": "call"}


class ItemNames(NamedTuple):
    """What one event calls an item, the most telling first."""

    call_id: str | None
    id: str | None
    place: object


def kind_of(item: Json) -> Kind:
    return _KINDS.get(item["type"], "opaque")


class Items:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._named: dict[tuple[Kind, object], Block] = {}
        self._latest: dict[Kind, Block] = {}
        self._announced: set[Block] = set()
        # The unfinished block of each kind at each index.
        self.open: dict[tuple[Kind, object], Block] = {}
        # Each finished block, with the item that finished it.
        self.done: dict[Block, Json] = {}

    def extended(self, kind: Kind, index: object, item_id: str | None) -> Block | None:
        """The block for a delta, or `None` if its item is already whole."""
        names = ItemNames(None, item_id or None, index)
        block = self._find(kind, names)
        if block in self.done:
            if self._is_just(block, kind, names):
                return None
            block = None
        # Calls may be interleaved, so a delta at a new index is no part of the last one.
        if block is None and not (kind == "call" and index is not None):
            block = self._unfinished(kind)
        return self._name(block or self._new(kind, index), names)

    def announced(self, item: Json, index: object) -> Block:
        kind, names = kind_of(item), _names_of(item, index)
        block = self._find(kind, names) or self._unfinished(kind)
        is_repeated = bool(names.id or names.call_id) and self._is_just(block, kind, names)
        is_early = block not in self._announced and not self._is_elsewhere(block, index)
        if block is None or not (is_repeated or (is_early and block not in self.done)):
            block = self._new(kind, index)
        self._announced.add(block)
        return self._name(block, names)

    def finished(self, item: Json, index: object) -> Block | None:
        """The block for a whole item, or `None` if that item has come before."""
        kind, names = kind_of(item), _names_of(item, index)
        block = self._find(kind, names)
        if block and block in self.done:
            if self._is_just(block, kind, names) and (kind != "call" or self.done[block] == item):
                return None
            block = None
        block = self._name(block or self._unfinished(kind) or self._new(kind, index), names)
        self.open.pop((kind, index), None)
        return block

    def listed(self, output: list[Json]) -> list[Block]:
        """The block for each item of the closing event, whose places may not be the stream's.

        Items are paired by their ids, and the rest in order.
        """
        paired: dict[Block, int] = {}
        for at, item in enumerate(output):
            names = _names_of(item, None)
            if block := self._find(
                kind_of(item), names._replace(id=None) if names.call_id else names
            ):
                paired.setdefault(block, at)
        spare: defaultdict[tuple[Kind, str], deque[Block]] = defaultdict(deque)
        for block in self._reply.blocks:
            if block not in paired:
                spare[block.kind, block.name].append(block)
        by_place = {at: block for block, at in paired.items()}
        blocks = []
        for at, item in enumerate(output):
            kind = kind_of(item)
            alike = spare[kind, item.get("name") or ""] or spare[kind, ""]
            blocks.append(by_place.get(at) or (alike.popleft() if alike else self._new(kind, None)))
        if len(blocks) == len(self._reply.blocks):
            self._reply.blocks = list(blocks)
        return blocks

    def _new(self, kind: Kind, index: object) -> Block:
        block = self._latest[kind] = self._reply.open(kind)
        block.label = Label(index) if kind == "call" else None
        return block

    def _unfinished(self, kind: Kind) -> Block | None:
        block = self._latest.get(kind)
        return None if block in self.done else block

    def _find(self, kind: Kind, names: ItemNames) -> Block | None:
        found = (self._named.get((kind, key)) for key in _keys(names))
        return next(filter(None, found), None)

    def _is_just(self, block: Block | None, kind: Kind, names: ItemNames) -> bool:
        """Whether an event has names, and all of them are this block's."""
        found = {self._named.get((kind, key)) for key in _keys(names)}
        return block is not None and found == {block}

    def _is_elsewhere(self, block: Block | None, index: object) -> bool:
        place = block.label.place if block and block.label else None
        return None not in (place, index) and place != index

    def _name(self, block: Block, names: ItemNames) -> Block:
        self._named |= {(block.kind, key): block for key in _keys(names)}
        if names.place is not None and block not in self.done:
            self.open[block.kind, names.place] = block
        return block


def _names_of(item: Json, index: object) -> ItemNames:
    return ItemNames(item.get("call_id") or None, item.get("id") or None, index)


def _keys(names: ItemNames) -> list[object]:
    """An id together with its index comes before either, as hosts reuse one or the other."""
    both = None if None in (names.id, names.place) else (names.id, names.place)
    return [key for key in (both, *names) if key is not None]
