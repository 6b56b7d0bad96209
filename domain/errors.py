"""Every way a call can fail. A star marks the kinds that are worth another attempt.

ConfigError
ProviderError
├── AuthError                  auth
├── QuotaError                 quota
├── RateLimitError *           rate_limit
├── OverloadedError *          overloaded
├── ContextOverflowError       context_overflow
├── InvalidRequestError        invalid_request
├── NotFoundError              not_found
├── ServerError *              server
├── ProviderConnectionError *  connection
├── TruncatedError *           truncated
├── MalformedResponseError *   malformed_response
├── MalformedToolArgsError     malformed_tool_args
├── InvalidOutputError         invalid_output
└── ProviderTimeoutError *     stall
    ├── HeaderTimeoutError
    ├── StreamStallError
    └── TotalTimeoutError
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from warmwire.domain.result import Result


class ConfigError(ValueError):
    """A setting, a file or a provider spec is wrong. The message names it and the fix."""


class ProviderError(Exception):
    kind: ClassVar[str] = "unknown"
    retryable: bool = False

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        request_id: str | None = None,
        retry_after: float | None = None,
        retryable: bool | None = None,
        partial: Result | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.request_id = request_id
        self.retry_after = retry_after
        self.partial = partial
        self.provider: str | None = None
        self.attempts = 1
        self.earlier: tuple[ProviderError, ...] = ()
        if retryable is not None:
            self.retryable = retryable

    @property
    def message(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        reasons = (
            f"{error.provider}: {error.message}" if error.provider else error.message
            for error in (*self.earlier, self)
        )
        return "; then ".join(reasons)


class AuthError(ProviderError):
    kind = "auth"


class QuotaError(ProviderError):
    kind = "quota"


class RateLimitError(ProviderError):
    kind = "rate_limit"
    retryable = True


class OverloadedError(ProviderError):
    kind = "overloaded"
    retryable = True


class ContextOverflowError(ProviderError):
    kind = "context_overflow"


class InvalidRequestError(ProviderError):
    kind = "invalid_request"


class NotFoundError(ProviderError):
    kind = "not_found"


class ServerError(ProviderError):
    kind = "server"
    retryable = True


class ProviderConnectionError(ProviderError):
    kind = "connection"
    retryable = True


class TruncatedError(ProviderError):
    kind = "truncated"
    retryable = True


class MalformedResponseError(ProviderError):
    kind = "malformed_response"
    retryable = True


class MalformedToolArgsError(ProviderError):
    kind = "malformed_tool_args"


class InvalidOutputError(ProviderError):
    """The reply does not fit the request's `output_schema`."""

    kind = "invalid_output"

    @property
    def text(self) -> str:
        return self.partial.text if self.partial else ""


class ProviderTimeoutError(ProviderError):
    kind = "stall"
    retryable = True


class HeaderTimeoutError(ProviderTimeoutError):
    pass


class StreamStallError(ProviderTimeoutError):
    pass


class TotalTimeoutError(ProviderTimeoutError):
    pass


ERROR_BY_KIND = {error.kind: error for error in ProviderError.__subclasses__()}
