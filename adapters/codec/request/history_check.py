"""Tells, quickly and surely, whether some messages are still the ones that were seen before.

Messages are frozen, but their `args` and `state` are dicts, which can be edited in place. Neither
`is` nor `==` notices that, nor 1 against True, nor a new order of keys. So they are compared in
two written forms. JSON is what is sent, and shows a time's zone, which MessagePack leaves out.
MessagePack tells NaN from null, which are sent alike but repaired differently.
"""

from collections.abc import Sequence
from operator import is_

import msgspec
from msgspec import Struct, field
from xxhash import xxh3_128

from warmwire.domain.history.messages import Assistant, Message, Thinking, ToolCall

_to_msgpack = msgspec.msgpack.Encoder().encode
_to_json_lines = msgspec.json.Encoder().encode_lines
# JSON can hold a few things that MessagePack cannot, such as a huge integer.
CANNOT_PACK = (TypeError, ValueError, OverflowError, RecursionError)

Packed = tuple[bytes, bytes]


def pack(values: Sequence[object]) -> Packed:
    """The values in both formats. Those of two sequences join into those of the whole."""
    return b"".join(map(_to_msgpack, values)), _to_json_lines(values)


class HistoryCheck(Struct, frozen=True):
    """Some messages, and what they held when they were seen."""

    messages: tuple[Message, ...] = ()
    _dicts: tuple[object, ...] = ()
    # `None` if the messages cannot be packed, in which case it vouches for nothing.
    _packed_dicts: Packed | None = (b"", b"")
    _hash: xxh3_128 = field(default_factory=xxh3_128)

    def extended(self, more: Sequence[Message]) -> "HistoryCheck":
        added = _dicts_in(more)
        messages, dicts = self.messages + tuple(more), self._dicts + added
        try:
            old, new = self._packed_dicts, pack(added)
            packed = None if old is None else (old[0] + new[0], old[1] + new[1])
            return HistoryCheck(messages, dicts, packed, _hashed(more, self._hash.copy()))
        except CANNOT_PACK:
            return HistoryCheck(messages, dicts, None)

    def vouches_for(self, messages: Sequence[Message]) -> bool:
        """Whether `messages`, as many as were seen, are just as those were."""
        try:
            if all(map(is_, self.messages, messages)):
                return pack(self._dicts) == self._packed_dicts
            # They are other objects, as when a history is loaded from storage for each turn.
            same = _hashed(messages, xxh3_128()).digest() == self._hash.digest()
            return same and pack(_dicts_in(messages)) == self._packed_dicts
        except CANNOT_PACK:
            return False


def _hashed(messages: Sequence[Message], running: xxh3_128) -> xxh3_128:
    for message in messages:
        running.update(_to_msgpack(message))
        # Packing leaves out the names of types, and a Thinking has the same fields as a Text.
        if isinstance(message, Assistant) and Thinking in map(type, message.content):
            running.update(_to_msgpack([type(part) is Thinking for part in message.content]))
    return running


def _dicts_in(messages: Sequence[Message]) -> tuple[object, ...]:
    contents = (getattr(message, "content", "") for message in messages)
    found: list[object] = []
    for part in (part for content in contents if not isinstance(content, str) for part in content):
        if isinstance(part, ToolCall):
            found.append(part.args)
        if (state := getattr(part, "state", None)) is not None:
            found.append(state)
    return tuple(found)
