"""Mends one call's request after each refusal by one model."""

from warmwire.adapters.calls.lessons import LessonBook
from warmwire.adapters.codec.mending import Lesson, is_repeat, lesson_from
from warmwire.adapters.codec.request import Encoded
from warmwire.domain.errors import ProviderError

_MOST_MENDS = 3


class Mender:
    """The lessons that one call has learnt from one model."""

    def __init__(self, book: LessonBook, tenant: str | None) -> None:
        self._book, self._tenant = book, tenant
        self._mends: list[tuple[ProviderError, Lesson]] = []

    @property
    def lessons(self) -> list[Lesson]:
        return [lesson for _, lesson in self._mends]

    def learn(self, error: ProviderError, refused: Encoded) -> bool:
        """Take what a refusal teaches, and say whether the next request will differ."""
        if refused.ask.counting:
            return False
        if self._mends and is_repeat(error, self._mends[-1][0]):
            # The last mend did not help, so the refusal was misread.
            self._book.withdraw(self._tenant, refused.ask, self._mends.pop()[1])
            return False
        used = [lesson.rule for lesson in self.lessons]
        if len(used) == _MOST_MENDS or not (lesson := lesson_from(error, refused, used)):
            return False
        self._book.remember(self._tenant, refused.ask, lesson)
        self._mends.append((error, lesson))
        return True

    def accepted(self) -> None:
        """Note that the model has taken the request as it now is."""
