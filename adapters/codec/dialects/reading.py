"""A request that another client wrote, taken apart: the shape that each dialect's reader gives.

Two spellings that a vendor treats alike are read alike. A string becomes its one-block form, and
a block loses its marker, its empty fields and the order of its fields. What the caller wrote as
free-form JSON, such as a schema or a call's arguments, keeps its order, as the model sees that.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

from warmwire.adapters.codec.dialects.shared.fields import Json

Role = Literal["system", "user", "assistant", "result"]

_MARKER_FIELDS = ("cache_control", "prompt_cache_breakpoint")
# The fields that hold blocks, as opposed to free-form JSON.
_NESTING_FIELDS = ("content", "output", "source", "tool_calls", "function", "image_url", "file")


class MarkerSlot(Struct, frozen=True):
    """Where a marker can go in the body: on the last block of `holder[name]`."""

    holder: Json
    name: str
    text_type: str = "text"

    def block(self) -> Json:
        """That block. Content that is a string is put in its one-block form to make room."""
        blocks = self.holder[self.name] = as_blocks(self.holder[self.name], self.text_type)
        return blocks[-1]


class WireTurn(Struct, frozen=True):
    """One of the body's messages, with its index there. `wire` is its content as blocks."""

    index: int
    role: Role
    wire: Json
    slot: MarkerSlot | None = None


class Declared(Struct, frozen=True):
    """One of the body's tools. `definition` is what it holds besides a name and a description."""

    name: str
    description: str
    definition: Any
    wire: Json


class Reading(Struct, frozen=True, kw_only=True):
    """A request's parts, in the order in which a cache takes them. Markers are still in them.

    `settings` has the names of `CacheRules.depends_on`; `others` are further fields that a cache
    depends on wherever they are given.
    """

    tools: Sequence[Declared]
    system: Sequence[Json]
    system_slot: MarkerSlot | None
    turns: Sequence[WireTurn]
    settings: Mapping[str, Any]
    others: Mapping[str, Any] = field(default_factory=dict)


def as_blocks(content: Any, text_type: str = "text") -> list[Json]:
    """Content as a list of blocks, whether it is one already, a string or missing."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    blocks = [] if content is None else content
    if not (isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks)):
        raise TypeError("content must be a string or a list of objects")
    return blocks


def slot_in(holder: Json, name: str, markable: Sequence[str]) -> MarkerSlot | None:
    """The slot in `holder[name]`, if its last block is of a `markable` type. Text comes first."""
    blocks = as_blocks(holder.get(name), markable[0])
    takes_marker = blocks and blocks[-1].get("type") in markable and blocks[-1].get("text") != ""
    return MarkerSlot(holder, name, markable[0]) if takes_marker else None


def declared(tool: Json, fields: Json, schema_name: str) -> Declared:
    """A tool, from the `fields` that describe it. A vendor's own tool may have only a type."""
    name = fields.get("name") or fields.get("server_label") or tool.get("type")
    rest = plain({key: fields[key] for key in fields.keys() - {"name", "description"}})
    if rest.get("type") in ("function", "custom"):
        del rest["type"]
    definition = rest[schema_name] if rest.keys() == {schema_name} else rest
    return Declared(str(name), fields.get("description") or "", definition, tool)


def plain(wire: Any) -> Any:
    """A block or a message in the one form that all its spellings share."""
    if isinstance(wire, list):
        return [plain(item) for item in wire]
    if not isinstance(wire, dict):
        return wire
    return {
        name: plain(value) if name in _NESTING_FIELDS else value
        for name, value in sorted(wire.items())
        if name not in _MARKER_FIELDS and not is_blank(value)
    }


def is_blank(value: Any) -> bool:
    """Whether a field says no more than leaving it out would."""
    return value is None or value is False or value == "" or value == []


def blocks_in(wire: Any) -> Iterator[Json]:
    """Every block inside a block or a message, and then the thing itself."""
    if isinstance(wire, list):
        for item in wire:
            yield from blocks_in(item)
    elif isinstance(wire, dict):
        for name in wire.keys() & _NESTING_FIELDS:
            yield from blocks_in(wire[name])
        yield wire


def markers_in(wire: Any) -> list[Json]:
    return [block[name] for block in blocks_in(wire) for name in _MARKER_FIELDS if block.get(name)]


def holds(turns: Sequence[WireTurn], block_type: str) -> bool:
    return any(block.get("type") == block_type for turn in turns for block in blocks_in(turn.wire))


def opening_system(turns: Sequence[WireTurn]) -> tuple[Sequence[WireTurn], Sequence[WireTurn]]:
    """The system messages that open a history, which are its system prompt, and the rest."""
    count = next((i for i, turn in enumerate(turns) if turn.role != "system"), len(turns))
    return turns[:count], turns[count:]


def serial_calls(body: Json) -> Json:
    """OpenAI's switch for parallel calls, if it is off. Unlike other fields, left out it is on."""
    return {"parallel_tool_calls": False} if body.get("parallel_tool_calls") is False else {}


def picked(body: Json, *names: str) -> Json:
    """Those of the body's fields that say something."""
    return {name: body[name] for name in names if not is_blank(body.get(name))}
