"""Network faults as typed errors, in the same words whichever HTTP library met them."""

from warmwire.domain.errors import InvalidRequestError, ProviderConnectionError, TruncatedError


def closed() -> RuntimeError:
    return RuntimeError("the client is closed, and its transport sends nothing more")


def bad_url(reason: object) -> InvalidRequestError:
    return InvalidRequestError(f"the URL is not valid; check base_url: {reason}")


def bad_request(host: str) -> InvalidRequestError:
    return InvalidRequestError(f"the request to {host} is not valid HTTP; check its headers")


def cut(reason: str) -> TruncatedError:
    return TruncatedError(f"the reply was cut: {reason}")


def broken(reason: str) -> ProviderConnectionError:
    return ProviderConnectionError(f"the connection broke during the reply: {reason}")


def describe(error: BaseException) -> str:
    return str(error) or type(error).__name__
