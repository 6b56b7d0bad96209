"""When to try again, and how long to wait first."""

import re
from collections.abc import Sequence

from msgspec import Struct

from warmwire.domain.errors import AuthError, ProviderConnectionError, ProviderError, QuotaError

_LONGEST_BACKOFF = 30.0
_JITTER = 0.25


class RetryPolicy(Struct, frozen=True, kw_only=True):
    max_attempts: int
    max_retry_wait: float

    def delay(self, failures: Sequence[ProviderError], chance: float) -> float | None:
        """Seconds to wait after one vendor's latest failure, or `None` to give that vendor up.

        `chance`, from 0 to 1, is the jitter.
        """
        error = failures[-1]
        if not error.retryable or len(failures) >= self.max_attempts:
            return None
        group, attempts, first_delay = _allowance(error)
        spent = [_allowance(failure)[0] for failure in failures if failure.retryable].count(group)
        if spent >= attempts:
            return None
        if error.retry_after is not None:
            return error.retry_after if error.retry_after <= self.max_retry_wait else None
        return min(first_delay * 2.0 ** (spent - 1) * (1 + _JITTER * chance), _LONGEST_BACKOFF)


def calls_for_fallback(error: ProviderError) -> bool:
    """Whether the vendor is at fault. Another vendor would only hide the caller's own mistake."""
    return type(error).retryable or isinstance(error, QuotaError)


def refuses_tier(error: ProviderError, tier: str) -> bool:
    """Whether the standard tier may well take a request that drew `error` on this one."""
    is_busy = error.kind in ("rate_limit", "overloaded") or error.status == 408
    names_it = re.search(
        f"tier|{tier}", f"{error.param} {error.code} {error.message}", re.IGNORECASE
    )
    is_refusal = error.kind in ("invalid_request", "not_found", "auth")
    return (tier == "flex" and is_busy) or (is_refusal and names_it is not None)


def is_outage(error: ProviderError) -> bool:
    """Whether other calls would fail as this one did. A reply past our limits is its own fault."""
    return type(error).retryable and (error.retryable or error.kind != "malformed_response")


def _allowance(error: ProviderError) -> tuple[str, int, float]:
    """The error's group, the attempts that group gets, and its first delay."""
    if error.kind == "rate_limit":
        return "rate_limit", 5, 5.0
    if isinstance(error, AuthError):
        return "new_key", 2, 0.0
    if isinstance(error, ProviderConnectionError) and error.retry_after == 0:
        # A dead pooled connection says nothing about the vendor, so it has its own allowance.
        return "stale_connection", 3, 0.0
    return "transient", 3, 1.0
