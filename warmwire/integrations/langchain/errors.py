"""Errors that are both warmwire's and LangChain's, whose middleware retries and trims by type."""

from functools import cache
from typing import Any

from langchain_core import exceptions

import warmwire as ww

_BY_KIND: dict[str, type[exceptions.ModelError]] = {
    "auth": exceptions.ModelAuthenticationError,
    "quota": exceptions.ModelPermissionDeniedError,
    "rate_limit": exceptions.ModelRateLimitError,
    "context_overflow": exceptions.ContextOverflowError,
    "invalid_request": exceptions.ModelInvalidRequestError,
    "not_found": exceptions.ModelNotFoundError,
    "connection": exceptions.ModelConnectionError,
    "stall": exceptions.ModelTimeoutError,
}


def for_langchain(error: ww.ProviderError) -> ww.ProviderError:
    return _rebuilt(type(error), error.args, vars(error) | {"is_retryable": error.retryable})


def _rebuilt(ours: type[ww.ProviderError], args: Any, state: dict[str, Any]) -> ww.ProviderError:
    error = _joint_type(ours)(*args)  # type: ignore[arg-type]  # mypy takes it for unhashable.
    vars(error).update(state)
    return error


@cache
def _joint_type(ours: type[ww.ProviderError]) -> type[ww.ProviderError]:
    def pickled(error: ww.ProviderError) -> tuple[Any, ...]:
        return _rebuilt, (ours, error.args, vars(error))

    theirs = _BY_KIND.get(ours.kind, exceptions.ModelAPIError)
    return type(ours.__name__, (ours, theirs), {"__reduce__": pickled, "__module__": __name__})
