"""A tenant: the one who makes a call, with all that must not be shared with another."""

from collections import ChainMap
from collections.abc import Sequence

from warmwire.adapters.calls.credentials import Keyring
from warmwire.adapters.calls.runtime import Runtime
from warmwire.adapters.calls.targets import Candidate
from warmwire.adapters.calls.tracking import CacheTracker
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending import Lesson
from warmwire.adapters.codec.request import Encoded, encode
from warmwire.adapters.codec.vendors import Vendor
from warmwire.domain.request import Request
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import Provider


class Tenant:
    """A customer of the application or, with no `name`, the operator who runs it.

    It has its own keys and signers, registered providers, sessions, memo and lessons. The memory
    behind the last three belongs to the `runtime`, so a tenant holds nothing once it is dropped.
    """

    def __init__(self, runtime: Runtime, keyring: Keyring, name: str | None = None) -> None:
        self.name = name
        self.runtime = runtime
        self.keyring = keyring
        self.registered: ChainMap[str, Provider] = ChainMap()
        self.sessions = CacheTracker(runtime.sessions, name)
        self.memo = runtime.memo.of(name)

    def customer(self, name: str, keys: KeyStore | None) -> "Tenant":
        """A tenant that sees the operator's providers. Given `keys`, it uses no others."""
        tenant = Tenant(self.runtime, self.keyring if keys is None else Keyring(keys, name), name)
        tenant.registered = self.registered.new_child()
        return tenant

    async def encode(
        self, candidate: Candidate, request: Request, lessons: Sequence[Lesson] = (), **how: bool
    ) -> Encoded:
        """`how` holds the switches of an `Ask`, and `lessons` what this call alone has learnt."""
        runtime = self.runtime
        assert isinstance(candidate.source, Vendor)
        target = await runtime.targets.find(candidate.source, candidate.model, request)
        target = self.keyring.without_others_keys(target)
        ask = Ask(request, target, default_cache=runtime.default_cache, declared=(), **how)
        learnt = runtime.lessons.for_ask(self.name, ask, lessons)
        return learnt.reported_in(encode(learnt.applied_to(ask), self.memo))
