from typing import Protocol


class Clock(Protocol):
    """The source of time, and of waiting."""

    def now(self) -> float:
        """Seconds since the epoch."""

    async def sleep(self, seconds: float) -> None:
        """Wait for `seconds`."""


async def time_limit(clock: Clock, seconds: float) -> None:
    """Wait out a limit on other work. A virtual clock has its own way, so as not to rush it."""
    await getattr(clock, "time_limit", clock.sleep)(seconds)
