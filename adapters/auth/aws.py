"""SigV4 with the AWS credential chain, both by botocore."""

import asyncio
import threading
from importlib.util import find_spec
from typing import Any

from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import AuthError
from warmwire.ports.keys import Grant


class AwsSigner:
    advice = "configure AWS credentials with the `bedrock` extra"

    def __init__(self, vendor: Vendor) -> None:
        self._service = vendor.aws_service or "bedrock"
        self._region = vendor.region or ""
        self._credentials: Any = None
        self._lock = threading.Lock()

    def source(self) -> str | None:
        # botocore cannot say without walking its chain, which may use the network.
        return None

    async def sign(self, url: str, body: bytes, *, refresh: bool) -> Grant | None:
        if self._credentials is None and not find_spec("botocore"):
            return None
        # The chain reads files and may call AWS, at first and whenever a token nears expiry.
        return await asyncio.to_thread(self._sign, url, body, refresh)

    def _sign(self, url: str, body: bytes, refresh: bool) -> Grant | None:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import get_session

        try:
            with self._lock:
                if refresh or self._credentials is None:
                    self._credentials = get_session().get_credentials()
                if self._credentials is None:
                    return None
                frozen = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise AuthError(f"the AWS credentials could not be loaded: {error}") from None
        request = AWSRequest(method="POST", url=url, data=body)
        SigV4Auth(frozen, self._service, self._region).add_auth(request)
        return Grant(
            {name.lower(): value for name, value in request.headers.items()},
            tuple(filter(None, (frozen.access_key, frozen.secret_key, frozen.token))),
        )
