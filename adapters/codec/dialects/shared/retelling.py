"""Keeps a call's deltas from repeating, where each fragment holds all the arguments so far."""


class Retelling:
    """One call's fragments, for as long as each has begun with the one before."""

    def __init__(self) -> None:
        self._told = ""
        self._is_proven = False

    def news_in(self, fragment: str) -> str | None:
        """What a fragment adds, or `None` if it does not retell the last."""
        told, self._told = self._told, fragment
        if not fragment.startswith(told or "{"):
            return None
        # Where a value is due, this may be an inner object that starts as the outer one did.
        self._is_proven |= bool(told) and not told.rstrip().endswith((":", "[", ","))
        return fragment[len(told) :] if self._is_proven else fragment
