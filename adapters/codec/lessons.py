"""What refusals have taught a client about one model, and how that changes its requests."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from xxhash import xxh3_64_intdigest

from warmwire.adapters.codec.encoding import Encoded
from warmwire.adapters.codec.target import Target
from warmwire.domain.messages import Assistant, Message, parts_of
from warmwire.domain.models import ModelFacts
from warmwire.domain.repair import Repair
from warmwire.domain.request import Request

_MENDED = "mended"
_BEFORE_SETTINGS = "changed after a refusal; to make that permanent, set "
_MOST_STALE_REPLIES = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """What one refusal taught: facts about the model, or that some replies' reasoning is stale.

    `settings` are named as under `vendors.ID.models.NAME`, such as `quirks.temperature`.
    """

    rule: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    stale: tuple[int, ...] = ()

    def applied_to(self, target: Target) -> Target:
        record: dict[str, dict[str, Any]] = {}
        facts = {}
        for name, value in self.settings.items():
            table, dot, key = name.partition(".")
            if dot:
                record.setdefault(table, {})[key] = value
            else:
                facts[name] = value
        known = replace(target.facts or ModelFacts(), **facts) if facts else target.facts
        return replace(target, vendor=target.vendor.changed(record), facts=known)

    def as_settings(self, target: Target) -> Iterator[str]:
        """Lines of TOML that make this lesson permanent."""
        table = f"vendors.{target.vendor.id}.models.{json.dumps(target.model)}"
        return (f"{table}.{name} = {json.dumps(value)}" for name, value in self.settings.items())


class Learnt:
    """All the lessons about one model. It never changes; a new lesson makes a new one."""

    def __init__(self, lessons: tuple[Lesson, ...] = (), stale: tuple[int, ...] = ()) -> None:
        self._lessons = lessons
        self._stale = dict.fromkeys(stale[-_MOST_STALE_REPLIES:])
        self._taught: tuple[Target, Target] | None = None

    def and_also(self, lesson: Lesson) -> "Learnt":
        outdated = lesson.settings.keys()
        lessons = [old for old in self._lessons if not old.settings.keys() <= outdated]
        lessons += [lesson] if lesson.settings else []
        return Learnt(tuple(lessons), (*self._stale, *lesson.stale))

    def applied_to(self, target: Target) -> Target:
        if not self._lessons:
            return target
        if self._taught is None or self._taught[0] != target:
            taught = target
            for lesson in self._lessons:
                taught = lesson.applied_to(taught)
            self._taught = (target, taught)
        return self._taught[1]

    def without_stale_reasoning(self, request: Request) -> Request:
        """A reply that has lost its origin is sent as another vendor's is: without its state."""
        if not self._stale:
            return request
        messages = [
            replace(message, dialect=None)
            if isinstance(message, Assistant) and state_digest(message) in self._stale
            else message
            for message in request.history
        ]
        return replace(request, messages=messages)

    def reported_in(self, encoded: Encoded) -> Encoded:
        if not self._lessons:
            return encoded
        repairs = [
            Repair(
                kind=_MENDED,
                path=f"settings.{lesson.rule}",
                detail=_BEFORE_SETTINGS + " and ".join(lesson.as_settings(encoded.target)),
            )
            for lesson in self._lessons
        ]
        return replace(encoded, repairs=(*repairs, *encoded.repairs))


def settings_in(repairs: Iterable[Repair]) -> list[str]:
    """The lines of TOML that these repairs name. Of two for one setting, the later one holds."""
    details = (r.detail.removeprefix(_BEFORE_SETTINGS) for r in repairs if r.kind == _MENDED)
    lines = (line for detail in details for line in re.split(" and (?=vendors[.])", detail))
    return list({line.partition(" = ")[0]: line for line in lines}.values())


def state_digest(message: Message) -> int | None:
    """A hash of what the vendor attached to a reply and wants back, if it attached anything."""
    if not (isinstance(message, Assistant) and message.dialect):
        return None
    states = [state for part in parts_of(message) if (state := getattr(part, "state", None))]
    return xxh3_64_intdigest(json.dumps(states, default=repr).encode()) if states else None
