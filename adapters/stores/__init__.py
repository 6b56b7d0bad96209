"""Where cache state lives between calls, and what all the stores agree on.

`memory` is the default. Work for `sqlite` or `redis` first joins a `backlog`, which `background`
carries out, so that a slow store holds up no call.
"""

import hashlib
from collections.abc import Callable
from copy import copy
from typing import TypeVar

import msgspec

from warmwire.domain.cache.state import Session, dump_session, load_session

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

# Seconds after a session's last change. A month's bill can still be added up after the month.
KEPT_FOR = 35 * 24 * 3600


def key_for(session_id: str) -> str:
    """An id may be long, or say who the user is, so only its hash is stored."""
    return hashlib.sha256(session_id.encode(errors="surrogatepass")).hexdigest()


def apply(change: Callable[[Session], T], stored: bytes | None) -> tuple[bytes, T]:
    session = load_session(stored)
    outcome = change(session)
    return dump_session(session), outcome


def unshare(session: Session) -> Session:
    """Give a session its own copy of each part that can change, so no edit shows elsewhere.

    Frozen parts stay shared, so this takes no longer for a long conversation.
    """
    _with_own_containers(session)
    session.totals = _with_own_containers(copy(session.totals))
    for target, baseline in session.baselines.items():
        session.baselines[target] = _with_own_containers(copy(baseline))
    return session


def _with_own_containers(struct: S) -> S:
    for name in struct.__struct_fields__:
        if isinstance(value := getattr(struct, name), (dict, list, set)):
            setattr(struct, name, value.copy())
    return struct
