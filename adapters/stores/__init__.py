"""Where cache state lives between calls, and what all the stores agree on."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from warmwire.domain.cache.state import Session, dump_session, load_session

T = TypeVar("T")

# Longer than any vendor's cache, so that an expiry can still be named as one.
KEPT_FOR = 48 * 3600


def key_for(session_id: str) -> str:
    """An id may be long, or say who the user is, so only its hash is stored."""
    return hashlib.sha256(session_id.encode(errors="surrogatepass")).hexdigest()


def apply(change: Callable[[Session], T], stored: bytes | None) -> tuple[bytes, T]:
    session = load_session(stored)
    outcome = change(session)
    return dump_session(session), outcome
