"""Keeps what refusals have taught, for as far and as long as each lesson holds."""

from collections.abc import Hashable, Sequence
from functools import reduce

from cachetools import LRUCache

from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending import Lesson, ModelLessons
from warmwire.ports.clock import Clock

_MOST_KEPT = 10_000
_NOTHING_LEARNT = ModelLessons()
# A refusal is free, so a lesson that lapses is put to the test again after this many seconds.
_TRY_AGAIN_AFTER = 300.0


class LessonBook:
    """The lessons of all a client's tenants, within one bound. None sees another's."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lasting: LRUCache[Hashable, ModelLessons] = LRUCache(_MOST_KEPT)
        # Lessons that lapse, by choice, each with the time at which it does.
        self._timed: LRUCache[Hashable, dict[Hashable, tuple[float, Lesson]]] = LRUCache(_MOST_KEPT)

    def for_ask(self, tenant: str | None, ask: Ask, own: Sequence[Lesson]) -> ModelLessons:
        """The lessons that hold now, `own` being those that the call has learnt itself."""
        model, now = (tenant, str(ask.target)), self._clock.now()
        timed = (self._timed.get(key, {}) for key in (model, (*model, ask.request.session_id)))
        extra = [lesson for lessons in timed for until, lesson in lessons.values() if now < until]
        kept = reduce(ModelLessons.and_also, extra, self._lasting.get(model, _NOTHING_LEARNT))
        return reduce(ModelLessons.and_also, own, kept.holding_for(ask))

    def remember(self, tenant: str | None, refused: Ask, lesson: Lesson) -> None:
        model = (tenant, str(refused.target))
        key = model if lesson.reach == "model" else (*model, refused.request.session_id)
        if lesson.reach == "model" and not lesson.lapses:
            self._lasting[key] = self._lasting.get(key, _NOTHING_LEARNT).and_also(lesson)
        elif lesson.reach != "call":
            timed = self._timed.setdefault(key, {})
            subject = (lesson.choice, lesson.when, tuple(lesson.settings))
            # One refused block says little of the next request, unless that is refused too.
            is_chance = lesson.reach == "block" and subject not in timed
            timed[subject] = self._clock.now() + (0 if is_chance else _TRY_AGAIN_AFTER), lesson
