"""Runs the ledger over traffic that somebody else sent: a log, or the calls of another client."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from warmwire.adapters.observe.lineage import Branch, is_next_turn, parent_of, quote_of, same_head
from warmwire.adapters.observe.near_copies import NearCopy, RecentHeads
from warmwire.domain.bill import Bill
from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.comparison import Comparison, Repeat
from warmwire.domain.cache.prefixes import Prefixes, Sighting
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Invalidation, Session, Totals
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.domain.history.messages import Assistant

FORGOTTEN = "(forgotten)"
_STATE_BYTES = 16 << 20
_TEXT_BYTES = 32 << 20
_BRANCHES = 8
# Roughly what each of these takes in memory.
_CONVERSATION_BYTES, _SEGMENT_BYTES, _FIELD_BYTES, _DIGEST_BYTES = 8000, 400, 150, 40


@dataclass(slots=True)
class _TrackedConversation:
    number: int
    session: Session = field(default_factory=Session)
    branches: list[Branch] = field(default_factory=list)  # Newest first.
    size: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class PendingCall:
    """A request in flight: its conversation, and how it compares with that one's last call."""

    session_id: str
    send: Send
    comparison: Comparison | None
    conversation: _TrackedConversation = field(repr=False)
    branch: Branch | None = field(repr=False)
    sighting: Sighting | None = field(repr=False)
    near_copy: NearCopy | None = field(repr=False)


class Observer:
    """Cache verdicts and totals for requests that it is told of. Threads may share one.

    Its memory is bounded: beyond about 2,000 conversations, or fewer long ones, it forgets the
    one that has been idle longest, and gives that one's state to `on_forget`. Without that, its
    totals are added up under the name `FORGOTTEN`.
    """

    def __init__(self, on_forget: Callable[[str, Session], None] | None = None) -> None:
        self._on_forget = on_forget
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._conversations: OrderedDict[str, _TrackedConversation] = OrderedDict()  # Idlest first.
        self._size = 0
        self._forgotten: Totals | None = None
        self._prefixes = Prefixes()
        self._heads = RecentHeads()
        # The last good request of each conversation to each model, for excerpts.
        self._texts: LRUCache[tuple[str, str], Send] = LRUCache(_TEXT_BYTES, memory_of)

    def sight(self, send: Send) -> Sighting:
        """How much of a request was sent before, in any conversation. Hand it on to `begin`."""
        with self._lock:
            return self._prefixes.sight(send)

    def begin(
        self,
        send: Send,
        session_id: str | None = None,
        *,
        declared: Iterable[Invalidation] = (),
        compacted: bool = False,
        sighting: Sighting | None = None,
    ) -> PendingCall:
        """Note a request. With no `session_id`, its conversation is found from its segments.

        `declared` and `compacted` are what its sender is known to have changed on purpose.
        """
        with self._lock:
            branch = None
            if session_id is None:
                branch, conversation = self._place(send)
                session_id = branch.session_id
            else:
                conversation = self._conversations.get(session_id) or self._open()
            journal.restore(conversation.session, declared)
            if compacted:
                journal.compacted(conversation.session, send.sent_at)
            last = self._texts.get((session_id, send.target))
            comparison = ledger.begin(conversation.session, send, last)
            if comparison and send.segments:
                sighting = sighting or self._prefixes.sight(send)
                comparison = replace(comparison, repeat=_repeat_of(sighting, send, comparison))
            near_copy = None
            if branch and comparison and not (comparison.baseline and comparison.baseline.tokens):
                near_copy = self._heads.near_copy(send)
            self._keep(session_id, conversation)
        return PendingCall(
            session_id=session_id,
            send=send,
            comparison=comparison,
            conversation=conversation,
            branch=branch,
            sighting=sighting,
            near_copy=near_copy,
        )

    def end(
        self, pending: PendingCall, ending: Ending, reply: Assistant | None = None
    ) -> CacheReport | None:
        """Count a request, and give the verdict if it was a call that succeeded.

        Its `reply` tells apart conversations that began alike, and links one whose past is edited.
        """
        send, conversation = pending.send, pending.conversation
        with self._lock:
            comparison = self._with_latest_reads(pending, ending)
            report = ledger.end(conversation.session, send, comparison, ending)
            if report and pending.branch:
                report = _with_near_copy(pending, ending, report)
                self._heads.add(send)
            if branch := pending.branch:
                branch.status, branch.baselines = (
                    ending.status,
                    dict(conversation.session.baselines),
                )
                branch.quote = quote_of(reply) if reply else b""
            if report and send.segments:
                with suppress(ValueError):  # Too large to keep, so the next miss has no excerpt.
                    self._texts[pending.session_id, send.target] = send
            self._keep(pending.session_id, conversation)
        return report

    def carries_on(self, send: Send, session_id: str | None, earlier: PendingCall) -> bool:
        """Whether `send`, which has not begun yet, would be a later turn after `earlier`."""
        old, new = earlier.send.fingerprint, send.fingerprint
        if len(new.assistant_positions) <= len(old.assistant_positions):
            return False
        if session_id is not None:
            return session_id == earlier.session_id
        with self._lock:
            return (
                earlier.branch is not None and parent_of(send, self._branches()) is earlier.branch
            )

    def set_aside(self, pending: PendingCall) -> None:
        """Let the conversation go on without a request, which still counts when it ends."""
        with self._lock:
            pending.conversation.session.in_flight.pop(pending.send.id, None)

    def summaries(self) -> dict[str, SessionSummary]:
        """The totals of each conversation, in the order in which they began."""
        with self._lock:
            ordered = sorted(self._conversations.items(), key=lambda item: item[1].number)
            sessions = {FORGOTTEN: Session(totals=self._forgotten)} if self._forgotten else {}
            sessions |= {name: conversation.session for name, conversation in ordered}
            return {name: summarize(session) for name, session in sessions.items()}

    def forget_all(self) -> None:
        with self._lock:
            while self._conversations:
                self._forget_idlest()

    def _with_latest_reads(self, pending: PendingCall, ending: Ending) -> Comparison | None:
        """Count a request in its family, where others may have ended since it began."""
        send, comparison, sighting = pending.send, pending.comparison, pending.sighting
        if sighting and ending.status == "failed" and not ending.answered:
            self._prefixes.withdraw(sighting)
        if not (comparison and sighting and ending.status == "done") or send.mode == "off":
            return comparison
        family = sighting.family
        repeat = replace(comparison.repeat, unread=family.unread_repeats)
        family.served_at = max(family.served_at or 0, send.sent_at)
        # A call that overlaps another gets no verdict, so it must not use up the alarm.
        if send.id not in pending.conversation.session.overlapped:
            family.unread_repeats = repeat.unread_after(ending.usage, send.rules)
        return replace(comparison, repeat=repeat)

    def _open(self) -> _TrackedConversation:
        return _TrackedConversation(next(self._numbers))

    def _place(self, send: Send) -> tuple[Branch, _TrackedConversation]:
        """Put a request at the end of the conversation that it carries on, or of a new one."""
        parent = parent_of(send, self._branches())
        if parent and not _branches_off(self._conversations[parent.session_id], parent, send):
            session_id, conversation = parent.session_id, self._conversations[parent.session_id]
        else:
            conversation = self._open()
            session_id = f"conversation-{conversation.number}"
        if parent:
            conversation.session.baselines |= parent.baselines
        branch = Branch(
            session_id=session_id,
            target=send.target,
            fingerprint=send.fingerprint,
            baselines=dict(conversation.session.baselines),
        )
        others = [other for other in conversation.branches if not _supersedes(send, other)]
        conversation.branches = [branch, *others][:_BRANCHES]
        return branch, conversation

    def _branches(self) -> Iterator[Branch]:
        for conversation in reversed(self._conversations.values()):
            yield from conversation.branches

    def _keep(self, session_id: str, conversation: _TrackedConversation) -> None:
        if known := self._conversations.pop(session_id, None):
            self._size -= known.size
            # Its name was used anew while it was forgotten, with a request still in flight.
            if known is not conversation:
                known.session.totals += conversation.session.totals
                conversation.session.totals, conversation = Totals(), known
        conversation.size = _state_size(conversation)
        while self._conversations and self._size + conversation.size > _STATE_BYTES:
            self._forget_idlest()
        self._conversations[session_id] = conversation
        self._size += conversation.size

    def _forget_idlest(self) -> None:
        name, idlest = self._conversations.popitem(last=False)
        self._size -= idlest.size
        if self._on_forget:
            self._on_forget(name, idlest.session)
        else:
            self._forgotten = (self._forgotten or Totals()) + idlest.session.totals
        # A request that is still in flight will bring it back, and must not count twice.
        idlest.session.totals = Totals()


def _with_near_copy(pending: PendingCall, ending: Ending, report: CacheReport) -> CacheReport:
    """Judge by other conversations a call whose own has nothing cached, and count its miss."""
    if not (miss := pending.near_copy and pending.near_copy.miss(pending.send, ending, report)):
        return report
    totals = pending.conversation.session.totals
    totals.miss("changed", Bill.of(miss.lost_cost))
    totals.unsteady = miss.path
    return miss


def _repeat_of(sighting: Sighting, send: Send, comparison: Comparison) -> Repeat:
    served_at = sighting.family.served_at
    return Repeat(
        share=sighting.repeated,
        pause=None if served_at is None else send.sent_at - served_at,
        departure=comparison.repeat.departure if comparison.baseline else sighting.departure,
    )


def _branches_off(conversation: _TrackedConversation, parent: Branch, send: Send) -> bool:
    """Whether the conversation is going on elsewhere, so that this request belongs to a fork."""
    if any(lease > send.sent_at for lease in conversation.session.in_flight.values()):
        return True
    latest = conversation.branches[0]
    # Under other instructions, the latest request was a side call that borrowed the history.
    return latest is not parent and same_head(latest.fingerprint, send.fingerprint)


def _supersedes(send: Send, branch: Branch) -> bool:
    """Whether nothing more is expected to carry on from `branch`, now that `send` has."""
    old, new = branch.fingerprint, send.fingerprint
    if same_head(old, new):
        return old.messages == new.messages or is_next_turn(old, new)
    # The first request under other instructions may be a side call, but not the second.
    return len(new.assistant_positions) > len(old.assistant_positions) and not is_next_turn(
        old, new
    )


def _state_size(conversation: _TrackedConversation) -> int:
    held = [branch.fingerprint for branch in conversation.branches] or [
        baseline.fingerprint for baseline in conversation.session.baselines.values()
    ]
    return _CONVERSATION_BYTES + sum(
        _DIGEST_BYTES * len(one.messages) + _FIELD_BYTES * (len(one.tools) + len(one.system))
        for one in held
    )


def memory_of(send: Send) -> int:
    """About how many bytes it takes to hold a request, with its text."""
    return _CONVERSATION_BYTES + sum([len(s.data) + _SEGMENT_BYTES for s in send.segments])
