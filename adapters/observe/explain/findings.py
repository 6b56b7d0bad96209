"""Runs logged calls through the ledger on the log's own time, and keeps what comes of them."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from warmwire.adapters.observe.explain.files import LogFiles, NumberedCall, ShowProgress
from warmwire.adapters.observe.explain.on_disk import SortedOnDisk
from warmwire.adapters.observe.explain.totals import LogTotals
from warmwire.adapters.observe.observer import Observer, PendingCall, memory_of
from warmwire.domain.bill import Bill
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.state import Session
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.domain.cost import input_cost
from warmwire.domain.usage import Usage

# With more than this in flight at once, the call that is next to end is ended early.
_HELD_BYTES = 24 << 20


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgedCall:
    """One call with its verdict. Its last three fields describe the cache entry that it sought."""

    number: int
    file: str
    number_in_file: int
    session_id: str
    target: str
    sent_at: float
    usage: Usage
    bill: Bill
    report: CacheReport | None
    refresh: bool
    error: str | None
    complaint: str
    cached_tokens: int
    pause: float
    lifetime: float | None


@dataclass(slots=True, kw_only=True)
class JudgedConversation:
    """What is known of one conversation beyond its turns."""

    session_id: str
    first_turn: int
    turns: int = 0
    # Its turns, less the keep-warm refreshes.
    calls: int = 0
    models: Counter[str] = field(default_factory=Counter)
    # What its cacheable prompts cost as they were billed.
    input_cost: Decimal = Decimal(0)
    # Its totals and journal.
    session: Session = field(default_factory=Session)

    @property
    def summary(self) -> SessionSummary:
        return summarize(self.session)


class Findings:
    """Every turn and conversation, kept on disk in the order of the files, and their totals."""

    def __init__(self, logs: LogFiles) -> None:
        self.logs = logs
        # Why only the package's copy of the catalogue was read, if that is so.
        self.why_no_catalogue: str | None = None
        self.turns: SortedOnDisk[JudgedCall] = SortedOnDisk()
        self.conversations: SortedOnDisk[JudgedConversation] = SortedOnDisk()
        self.totals = LogTotals()
        self._observer = Observer(on_forget=self._put_away)
        self._open: dict[str, JudgedConversation] = {}

    def judge(self, progress: ShowProgress) -> None:
        """Takes sends and ends in the order they happened, so that overlapping calls overlap."""
        in_flight: list[tuple[float, int, NumberedCall, PendingCall]] = []
        held = 0
        with progress("Judging", self.logs.count) as advance:
            for entry in self.logs.entries:
                call = entry.call
                while in_flight and (in_flight[0][0] <= call.send.sent_at or held > _HELD_BYTES):
                    _, _, ended, pending = heapq.heappop(in_flight)
                    self._end(ended, pending)
                    held -= memory_of(pending.send)
                if entry.inherited and call.session_id:
                    self._observer.inherit(call.send, call.ending, call.session_id)
                    continue
                pending = self._observer.begin(
                    call.send, call.session_id, declared=call.declared, compacted=call.compacted
                )
                heapq.heappush(in_flight, (call.ended_at, entry.number, entry, pending))
                held += memory_of(call.send)
                advance(1)
        for _, _, entry, pending in sorted(in_flight):
            self._end(entry, pending)
        self._observer.forget_all()
        for conversation in self.conversations:
            self.totals.add_conversation(conversation.session.totals, conversation.input_cost)
        self.totals.unread = self.logs.unread

    def close(self) -> None:
        self.turns.close()
        self.conversations.close()

    def _end(self, entry: NumberedCall, pending: PendingCall) -> None:
        call, comparison = entry.call, pending.comparison
        send, usage = call.send, call.ending.usage
        baseline = comparison.baseline if comparison else None
        turn = JudgedCall(
            number=entry.number,
            file=entry.file,
            number_in_file=entry.number_in_file,
            session_id=pending.session_id,
            target=send.target,
            sent_at=send.sent_at,
            usage=usage,
            bill=call.ending.bill,
            report=self._observer.end(pending, call.ending, call.reply),
            refresh=send.refresh,
            error=call.error,
            complaint=call.complaint,
            cached_tokens=baseline.tokens if baseline else 0,
            pause=comparison.gap if comparison else 0,
            lifetime=baseline.lifetime if baseline else None,
        )
        self.turns.put(turn, turn.number, group=turn.session_id)
        self.totals.add_call(call, turn.report)
        conversation = self._open.setdefault(
            turn.session_id, JudgedConversation(session_id=turn.session_id, first_turn=turn.number)
        )
        conversation.turns += 1
        if not send.refresh:
            conversation.calls += 1
        conversation.models[send.target.partition("/")[2]] += 1
        rates = send.rates(usage.input_tokens)
        if rates and (usage.input_tokens or 0) >= send.rules.minimum_tokens:
            conversation.input_cost += input_cost(usage, rates)

    def _put_away(self, session_id: str, session: Session) -> None:
        if (conversation := self._open.pop(session_id, None)) is None:
            return  # It has only inherited calls, or one in flight that will bring it back.
        conversation.session = Session(totals=session.totals, journal=session.journal)
        # The observer had forgotten it once, and then it went on.
        if earlier := self.conversations.get(session_id):
            conversation.first_turn = earlier.first_turn
            conversation.turns += earlier.turns
            conversation.calls += earlier.calls
            conversation.models += earlier.models
            conversation.input_cost += earlier.input_cost
            conversation.session.totals = earlier.session.totals + session.totals
        self.conversations.put(conversation, conversation.first_turn, key=session_id)
