"""Access tokens from Google's Application Default Credentials, by google-auth."""

import asyncio
import math
import os
from datetime import UTC, datetime
from functools import partial
from typing import Any

from warmwire.adapters.auth.renewal import RenewedToken, Token
from warmwire.domain.errors import AuthError, ProviderConnectionError, ProviderError
from warmwire.domain.text import one_line
from warmwire.ports.clock import Clock
from warmwire.ports.keys import Grant

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_FILE_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
_LOG_IN = f"run `gcloud auth application-default login`, or set {_FILE_VARIABLE} to a key file"
_INSTALL = "install warmwire[vertex] to use Google's credentials"


class GoogleSigner:
    """Signs in as Google's own libraries do: by key file, gcloud login or the machine's account."""

    advice = f"{_LOG_IN} (on Google Cloud, the machine's account serves)"

    def __init__(self, clock: Clock) -> None:
        self._token = RenewedToken(partial(asyncio.to_thread, _fetch_token), clock)

    def source(self) -> str | None:
        _library()
        if path := os.environ.get(_FILE_VARIABLE):
            if not os.path.isfile(path):
                raise AuthError(one_line(f"{_FILE_VARIABLE} names {path}, which is not a file"))
            return _FILE_VARIABLE
        login = os.path.join(_gcloud_folder(), "application_default_credentials.json")
        return login if os.path.isfile(login) else None

    async def sign(self, url: str, body: bytes, *, refresh: bool) -> Grant:
        return await self._token.grant(rejected=refresh)


def _gcloud_folder() -> str:
    settings = os.environ.get("APPDATA", "") if os.name == "nt" else os.path.expanduser("~/.config")
    return os.environ.get("CLOUDSDK_CONFIG") or os.path.join(settings, "gcloud")


def _library() -> Any:
    try:
        import google.auth
        import google.auth.transport.requests
    except ImportError:
        raise AuthError(_INSTALL) from None
    return google.auth


def _fetch_token() -> Token:
    """Blocks. The credentials are looked up each time, so a new login or key file is noticed."""
    auth = _library()
    try:
        credentials = auth.default(scopes=[_SCOPE])[0]
        # Unwrapped, as google-auth mounts its mTLS adapter on this object's session.
        credentials.refresh(auth.transport.requests.Request())
    except Exception as error:  # A damaged key file raises more than google-auth's own errors.
        raise _explained(error) from None
    project, expiry = credentials.quota_project_id, credentials.expiry
    return Token(
        credentials.token,
        (expiry.replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds() if expiry else math.inf,
        {"x-goog-user-project": project} if project else {},
    )


def _explained(error: Exception) -> ProviderError:
    from google.auth.exceptions import DefaultCredentialsError, TransportError

    # The later arguments hold the token server's whole reply.
    reason = one_line(str(error.args[0] if error.args else error), 300).rstrip(".")
    if isinstance(error, TransportError) or getattr(error, "retryable", False):
        return ProviderConnectionError(f"Google's token service did not answer: {reason}")
    if isinstance(error, DefaultCredentialsError) and not os.environ.get(_FILE_VARIABLE):
        return AuthError(f"no Google credentials: {_LOG_IN}")
    return AuthError(f"the Google credentials gave no token ({reason}): {_LOG_IN}")
