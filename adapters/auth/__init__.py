"""Sources of credentials: the live key store, and a signer for each scheme that is not a key."""

from collections.abc import Callable, Mapping

from warmwire.adapters.auth.aws import AwsSigner
from warmwire.adapters.auth.bearer import BearerSigner, TokenProvider
from warmwire.adapters.auth.google import GoogleSigner
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.errors import ConfigError
from warmwire.ports.clock import Clock
from warmwire.ports.keys import Signer

# By the name that a vendor's record gives in `auth`.
_SIGNERS: dict[str, Callable[[Vendor, Clock], Signer]] = {
    "aws": lambda vendor, clock: AwsSigner(vendor),
    "google": lambda vendor, clock: GoogleSigner(clock),
}


class Signers:
    """Picks the signer for a vendor: the user's own tokens, or else the scheme in its record."""

    def __init__(
        self,
        token_providers: Mapping[str, TokenProvider],
        environment: Mapping[str, str],
        clock: Clock,
    ) -> None:
        self._token_providers = token_providers
        self._environment = environment
        self._clock = clock

    def __call__(self, vendor: Vendor) -> Signer | None:
        scheme = vendor.auth
        if scheme and scheme not in _SIGNERS:
            raise ConfigError(f"vendors.{vendor.id}.auth must be one of {', '.join(_SIGNERS)}")
        if scheme and not self.has_token(vendor):
            return _SIGNERS[scheme](vendor, self._clock)
        return self._bearer(vendor) if vendor.token_variables or self.has_token(vendor) else None

    def has_token(self, vendor: Vendor) -> bool:
        """Whether the user supplies bearer tokens for this vendor."""
        return self._bearer(vendor).source() is not None

    def _bearer(self, vendor: Vendor) -> BearerSigner:
        provider = self._token_providers.get(vendor.id)
        return BearerSigner(vendor, provider, self._environment, self._clock)
