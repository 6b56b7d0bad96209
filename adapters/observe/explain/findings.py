"""Runs the ledger over the calls of some logs, and keeps what a report needs of its verdicts."""

import heapq
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from warmwire.adapters.observe.explain.counted import NumberedCall
from warmwire.adapters.observe.explain.files import LogFiles, ShowProgress
from warmwire.adapters.observe.explain.on_disk import SortedOnDisk
from warmwire.adapters.observe.explain.selection import Selection
from warmwire.adapters.observe.explain.totals import LogTotals, is_loss, is_small
from warmwire.adapters.observe.logs.call import LogFormat, LoggedCall
from warmwire.adapters.observe.logs.counts import Pricer
from warmwire.adapters.observe.logs.providers import counted_twice
from warmwire.adapters.observe.observer import Observer, PendingCall, memory_of
from warmwire.domain.bill import Bill
from warmwire.domain.cache import journal, ledger
from warmwire.domain.cache.comparison import Comparison
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.cache.state import Session, Totals
from warmwire.domain.cache.summary import SessionSummary, summarize
from warmwire.domain.cost import input_cost
from warmwire.domain.usage import Usage

# With more than this in flight at once, the call that is next to end is ended early.
_HELD_BYTES = 24 << 20
_COSTLIEST, _LARGEST = 5, 6
_SOME_HIT: CacheReport | None = CacheReport(status="hit")


@dataclass(slots=True, kw_only=True)
class JudgedCall:
    """One call with its verdict. Its last four fields describe the cache entry that it sought."""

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
    # Whether the vendor promises to keep it for that long.
    promised: bool


class Mark(NamedTuple):
    """What the picture of a conversation shows of one turn."""

    tokens: int
    hit: bool
    cause: str | None
    lost_tokens: int


@dataclass(slots=True, kw_only=True)
class JudgedConversation:
    """What is known of one conversation beyond its turns."""

    session_id: str
    first_turn: int
    # Where in `LogFiles.files` it began.
    file: int
    # Its turns, less the keep-warm refreshes.
    calls: int = 0
    # How many turns went to each `vendor/model`.
    targets: dict[str, int] = field(default_factory=dict)
    # What its prompts cost as they were billed, of those that could have been cached and were not.
    input_cost: Decimal = Decimal(0)
    # Its totals and journal.
    session: Session = field(default_factory=Session)
    # For each turn, its input and whether it hit. By turn, the cause and tokens of each loss.
    sizes: "array[int]" = field(default_factory=lambda: array("q"))
    hits: bytearray = field(default_factory=bytearray)
    losses: dict[int, tuple[str | None, int]] = field(default_factory=dict)

    @property
    def turns(self) -> int:
        return len(self.sizes)

    @property
    def summary(self) -> SessionSummary:
        return summarize(self.session)

    def marks(self) -> list[Mark]:
        turns = enumerate(zip(self.sizes, self.hits, strict=True))
        return [Mark(size, bool(hit), *self.losses.get(at, (None, 0))) for at, (size, hit) in turns]


class Findings:
    """The totals of the calls that `selection` takes, and those that stand out.

    `turns` and `conversations` are whole only with `keep_turns`. They are on disk, in file order.
    """

    def __init__(
        self, logs: LogFiles, selection: Selection | None = None, *, keep_turns: bool = True
    ) -> None:
        self.logs = logs
        # Why only the package's copy of the catalogue was read, if that is so.
        self.why_no_catalogue: str | None = None
        self.turns: SortedOnDisk[JudgedCall] = SortedOnDisk()
        self.conversations: SortedOnDisk[JudgedConversation] = SortedOnDisk()
        self.totals = LogTotals()
        # Where in `LogFiles.files` the calls that were taken came from.
        self._files_taken: set[int] = set()
        self._selection = selection or Selection()
        self._keep_turns = keep_turns
        self._observer = Observer(on_forget=self._put_away)
        self._open: dict[str, JudgedConversation] = {}
        # The few conversations that cost most, of those with more than one turn.
        self.largest: list[JudgedConversation] = []
        # The few misses that lost most, the worst first.
        self.costliest: list[tuple[JudgedCall, CacheReport]] = []

    def judge(self, progress: ShowProgress, pricer: Pricer | None = None) -> None:
        """Calls of which only the counts are known need a `pricer`."""
        self._keep_turns |= any(format.lists_turns for _, format in self.logs.files)
        with progress("Judging", self.logs.count) as advance:
            self._judge_logged(advance)
            for conversation in self.conversations:
                self._add_up(conversation)
            if pricer:
                self._judge_counted(pricer, advance)
        self.totals.unread = self.logs.unread

    @property
    def files(self) -> list[tuple[Path, LogFormat]]:
        """The files that were read, less those that the selection left nothing of."""
        if self._selection == Selection():
            return self.logs.files
        return [self.logs.files[index] for index in sorted(self._files_taken)]

    def close(self) -> None:
        self.turns.close()
        self.conversations.close()

    def _judge_counted(self, pricer: Pricer, advance: Callable[[int], None]) -> None:
        """These name their conversations and never overlap, so one is judged after another."""
        takes = self._selection.takes
        for name, entries in groupby(self.logs.counted, lambda e: e.call.session_id):
            session, last, taken = Session(), Usage(), 0
            counted = session.totals
            for entry in entries:
                call = entry.call
                send, ending = pricer.for_the_ledger(call)
                is_taken = not entry.inherited and takes(call.sent_at, call.project, name)
                session.totals = counted if is_taken else Totals()
                if call.compacted:
                    journal.compacted(session, call.sent_at)
                read = call.usage.cache_read_input_tokens or 0
                if counted_twice(last, read) and (baseline := session.baselines.get(send.target)):
                    baseline.tokens = read
                comparison, report, last = None, _SOME_HIT, call.usage
                if self._keep_turns or not ledger.count_plain_hit(session, send, ending):
                    comparison = ledger.begin(session, send)
                    report = ledger.end(session, send, comparison, ending)
                if is_taken:
                    self.totals.subscription = True
                    self._record(entry, name, send, ending, comparison, report)
                taken += not entry.inherited
            if conversation := self._open.pop(name, None):
                conversation.session = Session(totals=counted, journal=session.journal)
                if self._keep_turns:
                    self.conversations.put(conversation, conversation.first_turn)
                self._add_up(conversation)
            advance(taken)

    def _judge_logged(self, advance: Callable[[int], None]) -> None:
        """Takes sends and ends in the order they happened, so that overlapping calls overlap."""
        in_flight: list[tuple[float, int, NumberedCall[LoggedCall], PendingCall]] = []
        held = 0
        for entry in self.logs.logged:
            call = entry.call
            while in_flight and (in_flight[0][0] <= call.send.sent_at or held > _HELD_BYTES):
                _, _, ended, pending = heapq.heappop(in_flight)
                self._end(ended, pending)
                held -= memory_of(pending.send)
            pending = self._observer.begin(
                call.send, call.session_id, declared=call.declared, compacted=call.compacted
            )
            heapq.heappush(in_flight, (call.ended_at, entry.number, entry, pending))
            held += memory_of(call.send)
            advance(1)
        for _, _, entry, pending in sorted(in_flight):
            self._end(entry, pending)
        self._observer.forget_all()

    def _end(self, entry: NumberedCall[LoggedCall], pending: PendingCall) -> None:
        call, name, session = entry.call, pending.session_id, pending.conversation.session
        if not self._selection.takes(call.send.sent_at, call.project, name):
            counted, session.totals = session.totals, Totals()
            self._observer.end(pending, call.ending, call.reply)
            session.totals = counted
            return
        report = self._observer.end(pending, call.ending, call.reply)
        self.totals.subscription |= call.subscription
        failure = call.error, call.complaint
        self._record(entry, name, call.send, call.ending, pending.comparison, report, failure)

    def _record(
        self,
        entry: NumberedCall[Any],
        name: str,
        send: Send,
        ending: Ending,
        comparison: Comparison | None,
        report: CacheReport | None,
        failure: tuple[str | None, str] = (None, ""),
    ) -> None:
        usage, (error, complaint) = ending.usage, failure
        self.totals.add_call(send, ending, report, error)
        self._files_taken.add(entry.file)
        if (conversation := self._open.get(name)) is None:
            # It is known if the observer had forgotten it once, and then it went on.
            conversation = self._open[name] = self.conversations.get(name) or JudgedConversation(
                session_id=name, first_turn=entry.number, file=entry.file
            )
        worth_listing = report and report.cause and is_loss(report) and not is_small(report)
        if report and worth_listing:
            conversation.losses[conversation.turns] = report.cause, report.lost_tokens or 0
        conversation.sizes.append(usage.input_tokens or 0)
        conversation.hits.append(report is not None and report.status == "hit")
        conversation.calls += not send.refresh
        conversation.targets[send.target] = conversation.targets.get(send.target, 0) + 1
        if not usage.cache_read_input_tokens:
            rates = send.rates(usage.input_tokens)
            if rates and (usage.input_tokens or 0) >= send.rules.minimum_tokens:
                conversation.input_cost += input_cost(usage, rates) * ending.price_multiple
        if not (worth_listing or self._keep_turns):
            return
        baseline = comparison.baseline if comparison else None
        turn = JudgedCall(
            number=entry.number,
            file=self.logs.files[entry.file][0].name,
            number_in_file=entry.number_in_file,
            session_id=name,
            target=send.target,
            sent_at=send.sent_at,
            usage=usage,
            bill=ending.bill,
            report=report,
            refresh=send.refresh,
            error=error,
            complaint=complaint,
            cached_tokens=baseline.tokens if baseline else 0,
            pause=comparison.gap if comparison else 0,
            lifetime=baseline.lifetime if baseline else None,
            promised=bool(send.rules.lifetime) and not send.rules.lifetime_is_ceiling,
        )
        if self._keep_turns:
            self.turns.put(turn, turn.number, group=name)
        if report and worth_listing:
            self.costliest = sorted([*self.costliest, (turn, report)], key=_rank)[:_COSTLIEST]

    def _put_away(self, session_id: str, session: Session) -> None:
        if (conversation := self._open.pop(session_id, None)) is None:
            return  # None of its calls was taken, or one in flight will bring it back.
        totals = conversation.session.totals + session.totals
        conversation.session = Session(totals=totals, journal=session.journal)
        self.conversations.put(conversation, conversation.first_turn, key=session_id)

    def _add_up(self, one: JudgedConversation) -> None:
        agent, is_subagent = self.logs.files[one.file][1].agent, "/" in one.session_id
        totals = one.session.totals
        self.totals.add_conversation(totals, one.input_cost, agent, is_subagent=is_subagent)
        if one.turns > 1:
            self.largest = sorted([*self.largest, one], key=_size, reverse=True)[:_LARGEST]


def _size(conversation: JudgedConversation) -> tuple[Decimal, int, int]:
    totals = conversation.session.totals
    return totals.cost, totals.usage.input_tokens or 0, -conversation.first_turn


def _rank(miss: tuple[JudgedCall, CacheReport]) -> tuple[Decimal, int, int]:
    turn, report = miss
    return -(report.lost_cost or Decimal(0)), -(report.lost_tokens or 0), turn.number
