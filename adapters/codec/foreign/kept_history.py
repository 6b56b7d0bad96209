"""Fills in the history that a request leaves with its vendor and names only by an id.

Responses lets a client send just the new messages, with `previous_response_id` or `conversation`.
The cache still sees the whole, so the ledger must as well.
"""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress

from cachetools import LRUCache
from msgspec.structs import replace

from warmwire.adapters.codec.dialects import Json
from warmwire.adapters.codec.request import Outline, segments_of
from warmwire.domain.cache.fingerprint import Segment, fingerprint, messages_in
from warmwire.domain.cache.send import Send
from warmwire.domain.result import Result

_SEGMENTS_KEPT = 50_000


class KeptHistories:
    """The hashes of the messages that each id stands for."""

    def __init__(self) -> None:
        self._kept: LRUCache[str, list[Segment]] = LRUCache(_SEGMENTS_KEPT, len)

    def whole(self, send: Send, body: Json) -> Send:
        """A request, with the history that its body names put before its messages."""
        named = _id_in(body.get("previous_response_id")) or conversation_in(body)
        earlier = self._kept.get(named or "")
        if not earlier:
            return send
        segments = send.segments
        # A system message stays with the vendor too, whereas `instructions` are sent each time.
        has_system = any(segment.section == "system" for segment in segments)
        head = [segment for segment in segments if segment.section != "messages"]
        whole = [*head, *(messages_in(earlier) if has_system else earlier), *messages_in(segments)]
        return dataclasses.replace(send, segments=whole, fingerprint=fingerprint(whole))

    def keep(self, segments: Sequence[Segment], result: Result, conversation: str | None) -> None:
        """Note what a request and its reply leave with the vendor."""
        envelope = result.provider_metadata
        if envelope.get("object") != "response" or envelope.get("store") is False:
            return
        reply_id = str(envelope.get("id"))
        reply = Outline(tools=(), system=(), settings={}, messages=[(0, "assistant", reply_id)])
        kept = [
            replace(segment, data=b"") if segment.data else segment
            for segment in (*segments, *segments_of(reply))
            if segment.section in ("system", "messages")
        ]
        with suppress(ValueError):  # Too long to keep.
            self._kept[conversation or reply_id] = kept


def conversation_in(body: Json) -> str | None:
    named = body.get("conversation")
    return _id_in(named.get("id") if isinstance(named, dict) else named)


def _id_in(value: object) -> str | None:
    return value if isinstance(value, str) else None
