from typing import Protocol


class Clock(Protocol):
    """The source of time, and of waiting."""

    def now(self) -> float:
        """Seconds since the epoch."""

    async def sleep(self, seconds: float) -> None:
        """Wait for `seconds`."""
