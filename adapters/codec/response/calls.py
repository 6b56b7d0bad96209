"""Judges which runs of fragments make one call, now that all of them are at hand.

A stream's indexes and ids are believed if that makes sound calls of it. Some hosts change one or
both in the middle of a call, so otherwise the reading that explains the most fragments wins.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field

from warmwire.adapters.codec.dialects import Block, Reply
from warmwire.adapters.codec.response.arguments import (
    ToolSchemas,
    grows_into,
    read_arguments,
    told_once,
)

# A call is parsed to see whether it has ended at most this often, which keeps the work linear.
_MOST_LOOKS = 64
_LONGEST_NAME = 256


class _Run(NamedTuple):
    """Fragments that came in a row, and what the first of them said of their call."""

    block: Block
    place: object
    id: str
    name: str

    @property
    def opening(self) -> str:
        """The first character of its arguments, if it has any."""
        return next(filter(None, map(str.lstrip, self.block.pieces)), "")[:1]


class _Call(Struct, eq=False):
    """The runs that one reading takes for a call."""

    id: str = ""
    name: str = ""
    runs: list[_Run] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    looks: int = 0

    def take(self, run: _Run) -> None:
        self.id = self.id or run.id
        if not self.name.endswith(name := run.name):
            self.name = name if name.startswith(self.name) else self.name + name
        self.runs.append(run)
        self.pieces += run.block.pieces

    def whole_so_far(self) -> dict[str, Any] | None:
        """Its arguments, if they could end here."""
        ending = "".join(self.pieces[-8:]).rstrip()
        if not ending.endswith("}") or self.looks >= _MOST_LOOKS:
            return None
        self.looks += 1
        if (args := _read(self.pieces)) is not None:
            self.pieces = [told_once(self.pieces)]
        return args

    def block(self) -> Block:
        """The call as the one block that it would have been in a tidy stream."""
        whole = Block("call", id=self.id, name=self.name, pieces=self.pieces)
        for run in self.runs:
            whole.state, whole.args = run.block.state or whole.state, run.block.args or whole.args
        whole.half_character = self.runs[-1].block.half_character
        return whole


def gather_calls(reply: Reply, schemas: ToolSchemas) -> None:
    """Put a block for each call in the place of its first run, and drop the other runs."""
    runs = [_Run(block, *block.label) for block in reply.blocks if block.label]
    if len(runs) < 2:
        return
    readings = [strict := _Reading(runs, schemas)]
    if strict.unsound:
        readings.append(_Reading(runs, schemas, by_index=False))
    # One broken call under an id and a name of its own is just that.
    if len(strict.unsound) > 1 or not all(call.name for call in strict.unsound):
        readings.append(_Reading(runs, schemas, by_id=False))
    if len(strict.unsound) > 1:
        readings.append(_Reading(runs, schemas, by_index=False, by_id=False))
    calls = min(readings, key=lambda reading: sum(len(c.runs) for c in reading.unsound)).calls
    firsts = {call.runs[0].block: call.block() for call in calls}
    reply.blocks = [firsts.get(b, b) for b in reply.blocks if b in firsts or not b.label]


class _Reading:
    """The calls that some runs make, if their indexes and their ids are or are not believed."""

    def __init__(
        self, runs: Sequence[_Run], schemas: ToolSchemas, by_index: bool = True, by_id: bool = True
    ) -> None:
        self.calls: list[_Call] = []
        self._schemas, self._by_index, self._by_id = schemas, by_index, by_id
        # The latest call under each index and id, where `None` and "" stand for any.
        self._filed: dict[tuple[object, str], _Call] = {}
        for run in runs:
            self._take(run)
        self.unsound = [call for call in self.calls if not self._is_sound(call)]

    def _is_sound(self, call: _Call) -> bool:
        args = _read(call.pieces) if call.name else None
        return bool(args) or (args is not None and not self._needs_arguments(call.name))

    def _needs_arguments(self, name: str) -> bool:
        return bool(self._schemas.of(name).get("required"))

    def _take(self, run: _Run) -> None:
        index, call_id = run.place, run.id if self._by_id else ""
        call = self._claimed(index, call_id, is_head=bool(run.name) and run.opening in "{")
        if call and not run.name and call.pieces and not call.runs[-1].block.pieces:
            # A name that came alone was the next call's, if new arguments follow it.
            if self._is_another(call, run, call_id, call.runs[-1].name):
                head = call.runs.pop()
                self.calls.append(call := _Call())
                call.take(head)
        elif call is None or self._is_another(call, run, call_id, run.name):
            self.calls.append(call := _Call())
        call.take(run)
        for key in ((index, call_id), (index, ""), (None, call_id), (None, "")):
            self._filed[key] = call

    def _claimed(self, index: object, call_id: str, *, is_head: bool) -> _Call | None:
        """The call that a label points at."""
        filed = self._filed
        if not self._by_index and (last := filed.get((None, ""))):
            # A named opening at a new index is a new call, unless the last has changed its index.
            has_moved = last.runs[0].place != last.runs[-1].place
            is_known = (index, "") in filed or (call_id and (None, call_id) in filed)
            index = None if is_known or has_moved or not is_head else index
        if call := filed.get((index, call_id)):
            return call
        call = filed.get((index, ""))
        return call if call and not call.id else None

    def _is_another(self, call: _Call, run: _Run, call_id: str, name: str) -> bool:
        """Whether a run that goes by a call's label starts the next call all the same."""
        if not (name and call.name):
            return False
        has_id = self._by_id and bool(call.id or call_id)
        if name != call.name:
            if call.pieces:
                return not call.name.endswith(name) or run.opening == "{"
            return not self._is_one_name(call.name, name, has_id=has_id)
        if run.opening != "{" or (args := call.whole_so_far()) is None:
            return False
        if not args:
            return not (has_id or self._needs_arguments(name))
        later = _read(run.block.pieces)
        return not (has_id and (later == {} or grows_into(args, later)))

    def _is_one_name(self, start: str, more: str, *, has_id: bool) -> bool:
        """Whether a name came in pieces. The tools on offer settle it, or else one id for both."""
        joined = more if more.startswith(start) else start + more
        if len(joined) > _LONGEST_NAME:
            return False
        may_go_on = any(offered.startswith(joined) for offered in self._schemas.names)
        return has_id if may_go_on == (start in self._schemas.names) else may_go_on


def _read(pieces: Sequence[str]) -> dict[str, Any] | None:
    return read_arguments(told_once(pieces))
