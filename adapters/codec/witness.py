"""Tells, quickly and surely, whether some messages are still the ones that were seen before.

Messages are frozen, but their `args` and `state` are dicts, which can be edited in place. Neither
`is` nor `==` notices that, nor 1 against True, nor a new order of keys. MessagePack shows them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import is_

import msgspec
from xxhash import xxh3_128

from warmwire.domain.messages import Assistant, Message, Thinking, ToolCall

pack = msgspec.msgpack.Encoder().encode
# JSON can hold a few things that MessagePack cannot, such as a huge integer.
CANNOT_PACK = (TypeError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True, slots=True)
class Witness:
    """Some messages, and what they held when they were seen."""

    messages: tuple[Message, ...] = ()
    _dicts: tuple[object, ...] = ()
    # `None` if the messages cannot be packed, in which case it vouches for nothing.
    _packed_dicts: bytes | None = b""
    _hash: xxh3_128 = field(default_factory=xxh3_128)

    def extended(self, more: Sequence[Message]) -> "Witness":
        added = _dicts_in(more)
        messages, dicts = self.messages + tuple(more), self._dicts + added
        try:
            packed = None if self._packed_dicts is None else self._packed_dicts + _packed(added)
            return Witness(messages, dicts, packed, _hashed(more, self._hash.copy()))
        except CANNOT_PACK:
            return Witness(messages, dicts, None)

    def vouches_for(self, messages: Sequence[Message]) -> bool:
        """Whether `messages`, as many as were seen, are just as those were."""
        try:
            if all(map(is_, self.messages, messages)):
                return _packed(self._dicts) == self._packed_dicts
            # They are other objects, as when a history is loaded from storage for each turn.
            same = _hashed(messages, xxh3_128()).digest() == self._hash.digest()
        except CANNOT_PACK:
            return False
        return same and self._packed_dicts is not None


def _packed(dicts: Sequence[object]) -> bytes:
    return b"".join(map(pack, dicts))


def _hashed(messages: Sequence[Message], running: xxh3_128) -> xxh3_128:
    for message in messages:
        running.update(pack(message))
        # Packing leaves out the names of types, and a Thinking has the same fields as a Text.
        if isinstance(message, Assistant) and Thinking in map(type, message.content):
            running.update(pack([type(part) is Thinking for part in message.content]))
    return running


def _dicts_in(messages: Sequence[Message]) -> tuple[object, ...]:
    replies = (m for m in messages if isinstance(m, Assistant) and not isinstance(m.content, str))
    found: list[object] = []
    for part in (part for reply in replies for part in reply.content):
        if isinstance(part, ToolCall):
            found.append(part.args)
        if (state := getattr(part, "state", None)) is not None:
            found.append(state)
    return tuple(found)
