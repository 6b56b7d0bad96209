"""Every way a call can fail. Each class gives its `kind`, and whether it is worth a retry."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from warmwire.domain.result import Result

_is_identifier = re.compile(r"[\w.:-]{1,64}", re.ASCII).fullmatch


class ConfigError(ValueError):
    """A setting, a file or a provider spec is wrong. The message names it and the fix."""


class ProviderError(Exception):
    """A call failed. `kind` says how, and `partial` holds what had arrived.

    `code` is the vendor's most specific code for the failure, and `param` the field that it blames.
    `provider`, `model` and `attempts` say who was asked, and `earlier` holds the errors of the
    vendors before it.
    """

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
        code: str | None = None,
        param: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.request_id = request_id
        self.retry_after = retry_after
        self.partial = partial
        self.code = code
        self.param = param
        self.provider: str | None = None
        self.model: str | None = None
        self.attempts = 1
        self.earlier: tuple[ProviderError, ...] = ()
        if retryable is not None:
            self.retryable = retryable

    @property
    def message(self) -> str:
        """What went wrong in this attempt, without the errors of vendors tried earlier."""
        return str(self.args[0])

    @property
    def summary(self) -> str:
        """What went wrong, in words that are safe to log. A vendor's own may quote the prompt."""
        no_key = self.kind == "auth" and not self.status
        if (no_key or self.kind in ("connection", "stall", "truncated")) and not self.code:
            return self.message
        facts = {"HTTP": str(self.status or ""), "code": self.code, "request": self.request_id}
        named = [f"{name} {fact}" for name, fact in facts.items() if _is_identifier(fact or "")]
        return ", ".join(named) or type(self).__name__

    def __str__(self) -> str:
        chain = (*self.earlier, self)
        vendors = [error.provider for error in chain]

        def reason(error: ProviderError) -> str:
            # The vendor alone would not tell two of its models apart.
            ambiguous = error.model and vendors.count(error.provider) > 1
            who = f"{error.provider}/{error.model}" if ambiguous else error.provider
            return f"{who}: {error.message}" if who else error.message

        return "; then ".join(map(reason, chain))


class AuthError(ProviderError):
    """The key is missing, or the vendor rejected it."""

    kind = "auth"


class QuotaError(ProviderError):
    """The account is out of credit or allowance, so waiting a moment will not help."""

    kind = "quota"


class RateLimitError(ProviderError):
    """The vendor asks for fewer requests or tokens for now."""

    kind = "rate_limit"
    retryable = True


class OverloadedError(ProviderError):
    """The vendor has no capacity at the moment."""

    kind = "overloaded"
    retryable = True


class ContextOverflowError(ProviderError):
    """The request is too large for the model."""

    kind = "context_overflow"


class InvalidRequestError(ProviderError):
    """The request was refused as it stands, by the vendor or before it was sent."""

    kind = "invalid_request"


class NotFoundError(ProviderError):
    """The vendor knows no such model or path."""

    kind = "not_found"


class ServerError(ProviderError):
    """The vendor failed, through no fault of the request."""

    kind = "server"
    retryable = True


class ProviderConnectionError(ProviderError):
    """The vendor could not be reached, or the connection broke."""

    kind = "connection"
    retryable = True


class ConnectionLostError(ProviderConnectionError):
    """The connection broke after the request was sent, so the vendor may have billed it."""


class TruncatedError(ProviderError):
    """The reply ended before it was complete."""

    kind = "truncated"
    retryable = True


class MalformedResponseError(ProviderError):
    """The reply is not valid in the vendor's format, or is past a size limit."""

    kind = "malformed_response"
    retryable = True


class MalformedToolArgsError(ProviderError):
    """The model called a tool with arguments that are cut off or no JSON object.

    `call_id`, `name` and `text` say which call it was and what the model wrote for it, so that
    the model can be told. Each is `None` where the vendor held it back. If more calls of the
    turn are unusable, `others` has an error for each. The good calls are in `partial`.
    """

    kind = "malformed_tool_args"
    call_id: str | None = None
    name: str | None = None
    text: str | None = None
    others: tuple[MalformedToolArgsError, ...] = ()


class InvalidOutputError(ProviderError):
    """The reply does not fit the request's `output_schema`."""

    kind = "invalid_output"

    @property
    def text(self) -> str:
        """The reply that did not fit."""
        return self.partial.text if self.partial else ""


class ProviderTimeoutError(ProviderError):
    """One of the three timeouts ran out."""

    kind = "stall"
    retryable = True


class HeaderTimeoutError(ProviderTimeoutError):
    """No response began within `header_timeout`."""


class StreamStallError(ProviderTimeoutError):
    """The reply went silent for longer than `stall_timeout`."""


class TotalTimeoutError(ProviderTimeoutError):
    """The attempt took longer than `total_timeout`, or the call than its request's `timeout`."""


ERROR_BY_KIND = {error.kind: error for error in ProviderError.__subclasses__()}
