"""Sources of credentials: the live key store, and a signer for each scheme that is not a key."""

from collections.abc import Callable

from warmwire.adapters.auth.aws import AwsSigner
from warmwire.adapters.codec.vendors.record import Vendor
from warmwire.domain.errors import ConfigError
from warmwire.ports.keys import Signer

# By the name that a vendor's record gives in `auth`.
_SIGNERS: dict[str, Callable[[Vendor], Signer]] = {"aws": AwsSigner}


def signer_for(vendor: Vendor) -> Signer | None:
    scheme = vendor.auth or ("aws" if vendor.aws_service else None)
    if scheme and scheme not in _SIGNERS:
        raise ConfigError(f"vendors.{vendor.id}.auth must be one of {', '.join(_SIGNERS)}")
    return _SIGNERS[scheme](vendor) if scheme else None
