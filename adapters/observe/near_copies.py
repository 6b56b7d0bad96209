"""Finds the miss between requests that no conversation links, such as a script's single calls.

If their tools and system prompts are the same but for a few words, such as a time, the later
request pays again for all that the earlier one could have left in the cache.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from msgspec import structs

from warmwire.domain.cache.fingerprint import Change, Excerpt, Segment, compare, excerpt
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.usage import reports_cache

_HEADS_KEPT, _LONGEST_HEAD = 16, 1 << 20
# A copy is near if it differs in this many bytes, or in this share of a longer text.
_FEW_BYTES, _SMALL_SHARE = 320, 0.02
_PIECE = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class NearCopy:
    """Where a request departs from an earlier one. The sizes are shares of the request's bytes."""

    path: str
    seen: Excerpt
    # All that the two would have in common without the difference.
    common: float
    # What comes before the segment that differs, and before the difference itself.
    before_segment: float
    before_difference: float

    def miss(self, send: Send, ending: Ending, report: CacheReport) -> CacheReport | None:
        """What `report` becomes, if the difference cost more than the least that is ever cached."""
        usage, rules = ending.usage, send.rules
        if report.status in ("hit", "miss") or ending.ran_server_tools:
            return None
        if not (send.has_cache or reports_cache(usage)):
            return None
        tokens, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
        # A cache without markers can serve all up to the difference, whether or not it did.
        spared = self.before_segment if read else 0
        spared = self.before_difference if rules.markers == "none" else spared
        readable = min(int(self.common * tokens), rules.left_cached(usage) or tokens)
        lost = readable - max(read, int(spared * tokens))
        if lost < rules.least_cached:
            return None
        unmarked = rules.needs_markers and not send.marked and not usage.cache_write_input_tokens
        reason = f"{self.path} changed at offset {self.seen.offset} since an earlier call"
        if unmarked:
            reason += ", and the request had no cache markers"
        cost = None
        if rates := send.rates(tokens):
            paid = rates.input if unmarked else rates.write
            cost = lost * (paid - rates.read) * ending.price_multiple
        return replace(
            report,
            status="miss",
            cause="changed",
            alarm=not unmarked,
            reason=f"{reason}; keep it steady, and put what varies in a message",
            path=self.path,
            offset=self.seen.offset,
            before=self.seen.before,
            after=self.seen.after,
            lost_tokens=lost,
            lost_cost=cost,
        )


class RecentHeads:
    """The tools and system prompts of the latest requests that succeeded."""

    def __init__(self) -> None:
        self._heads: OrderedDict[object, Send] = OrderedDict()  # Without messages, oldest first.

    def add(self, send: Send) -> None:
        head, key = _head_of(send), _key(send)
        if send.mode != "off" and _FEW_BYTES < _size(head) < _LONGEST_HEAD:
            self._heads[key] = replace(send, segments=head)
            self._heads.move_to_end(key)
            if len(self._heads) > _HEADS_KEPT:
                self._heads.popitem(last=False)

    def near_copy(self, send: Send) -> NearCopy | None:
        """How `send` departs from a request that could still be cached, if it nearly copies one."""
        same = self._heads.get(_key(send))
        if send.mode == "off" or (same and _could_serve(same, send)):
            return None
        text = _text_of(_head_of(send))
        for earlier in reversed(self._heads.values()):
            if _could_serve(earlier, send) and _nearly_equal(_text_of(earlier.segments), text):
                # Single calls are expected to differ in their messages.
                old = structs.replace(earlier.fingerprint, messages=[])
                change = compare(old, send.fingerprint, send.segments)
                if change and change.kind == "changed":
                    return _measured(earlier, send, change)
        return None


def _could_serve(earlier: Send, send: Send) -> bool:
    return (
        earlier.target == send.target
        and earlier.fingerprint.settings == send.fingerprint.settings
        and send.sent_at - earlier.sent_at <= earlier.rules.warm_for(earlier.mode)
    )


def _nearly_equal(old: bytes, new: bytes) -> bool:
    """Whether nearly all of `old` is found in `new`, in order, and little else is."""
    allowed = max(_FEW_BYTES, int(len(old) * _SMALL_SHARE))
    missing, position = max(len(new) - len(old), 0), 0
    for start in range(0, len(old), _PIECE):
        piece = old[start : start + _PIECE]
        found = new.find(piece, position, position + allowed + _PIECE)
        if found >= 0:
            position = found + len(piece)
        else:
            missing += len(piece)
        if missing > allowed:
            return False
    return True


def _measured(earlier: Send, send: Send, change: Change) -> NearCopy:
    head, size = _head_of(send), send.fingerprint.size
    messages = (segment for segment in send.segments if segment.section == "messages")
    pairs = zip(messages, earlier.fingerprint.messages, strict=False)
    repeated = [new for new, _ in takewhile(lambda pair: pair[0].digest == pair[1], pairs)]
    before = _size(takewhile(lambda segment: segment.path != change.path, head))
    seen = excerpt(change, earlier.segments, head)
    changed = _text_of([segment for segment in head if segment.path == change.path])
    return NearCopy(
        path=change.path,
        seen=seen,
        common=_size([*head, *repeated]) / size,
        before_segment=before / size,
        before_difference=(before + len(changed.decode()[: seen.offset].encode())) / size,
    )


def _key(send: Send) -> object:
    return send.target, *(segment.digest for segment in _head_of(send))


def _head_of(send: Send) -> list[Segment]:
    return [segment for segment in send.segments if segment.section in ("tools", "system")]


def _text_of(segments: Iterable[Segment]) -> bytes:
    return b"".join(segment.data for segment in segments)


def _size(segments: Iterable[Segment]) -> int:
    return sum(len(segment.data) for segment in segments)
