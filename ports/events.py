from collections.abc import Callable

from warmwire.domain.events import Event

EventSink = Callable[[Event], object]
