"""Mends one call's request after each refusal by one model, and keeps what turns out to work."""

from collections.abc import Iterator
from typing import NamedTuple

from warmwire.adapters.calls.lessons import LessonBook
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending import Lesson, Search, is_repeat
from warmwire.adapters.codec.request import Encoded
from warmwire.domain.errors import ProviderError

_MOST_MENDS = 6


class _Trial(NamedTuple):
    """A lesson that is being tried, with the refusal that it answers and the next best answers."""

    error: ProviderError
    refused: Ask
    lesson: Lesson
    others: Iterator[Lesson]


class Mender:
    """The lessons that one call is trying on one model."""

    def __init__(self, book: LessonBook, tenant: str | None) -> None:
        self._book, self._tenant = book, tenant
        self._search = Search()
        self._trials: list[_Trial] = []
        self._mends = 0

    @property
    def lessons(self) -> list[Lesson]:
        return [trial.lesson for trial in self._trials]

    def learn(self, error: ProviderError, refused: Encoded) -> bool:
        """Take what a refusal suggests, and say whether the next request will differ."""
        if refused.ask.counting or self._mends == _MOST_MENDS:
            return False
        if self._trials and is_repeat(error, self._trials[-1].error):
            # The last mend did not help, so the next best takes its place.
            offers = self._trials.pop().others
        else:
            offers = self._search.lessons_from(error, refused)
        if lesson := next(offers, None):
            self._trials.append(_Trial(error, refused.ask, lesson, offers))
            self._mends += 1
        return lesson is not None

    def accepted(self) -> None:
        """Note that the model has taken the request as it now is."""
        for trial in self._trials:
            self._book.remember(self._tenant, trial.refused, trial.lesson)
