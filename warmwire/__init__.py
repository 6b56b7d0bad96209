"""One provider port between an agent loop and the model vendors."""

# Each public name has a line here, and a lazy one has two.
# `X as X` tells a type checker that it is exported.
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING

from warmwire.containers.loading import load as _load
from warmwire.domain.bill import Bill as Bill
from warmwire.domain.cache.advice import LifetimeAdvice as LifetimeAdvice
from warmwire.domain.cache.report import CacheReport as CacheReport
from warmwire.domain.cache.report import Forecast as Forecast
from warmwire.domain.cache.report import Prepared as Prepared
from warmwire.domain.cache.summary import SessionSummary as SessionSummary
from warmwire.domain.cost import Prices as Prices
from warmwire.domain.errors import AuthError as AuthError
from warmwire.domain.errors import ConfigError as ConfigError
from warmwire.domain.errors import ContextOverflowError as ContextOverflowError
from warmwire.domain.errors import HeaderTimeoutError as HeaderTimeoutError
from warmwire.domain.errors import InvalidOutputError as InvalidOutputError
from warmwire.domain.errors import InvalidRequestError as InvalidRequestError
from warmwire.domain.errors import MalformedResponseError as MalformedResponseError
from warmwire.domain.errors import MalformedToolArgsError as MalformedToolArgsError
from warmwire.domain.errors import NotFoundError as NotFoundError
from warmwire.domain.errors import OverloadedError as OverloadedError
from warmwire.domain.errors import ProviderConnectionError as ProviderConnectionError
from warmwire.domain.errors import ProviderError as ProviderError
from warmwire.domain.errors import ProviderTimeoutError as ProviderTimeoutError
from warmwire.domain.errors import QuotaError as QuotaError
from warmwire.domain.errors import RateLimitError as RateLimitError
from warmwire.domain.errors import ServerError as ServerError
from warmwire.domain.errors import StreamStallError as StreamStallError
from warmwire.domain.errors import TotalTimeoutError as TotalTimeoutError
from warmwire.domain.errors import TruncatedError as TruncatedError
from warmwire.domain.events import CacheMiss as CacheMiss
from warmwire.domain.events import CallFinished as CallFinished
from warmwire.domain.events import CatalogUnavailable as CatalogUnavailable
from warmwire.domain.events import ColdCache as ColdCache
from warmwire.domain.events import DefaultModelUsed as DefaultModelUsed
from warmwire.domain.events import Event as Event
from warmwire.domain.events import FallingBack as FallingBack
from warmwire.domain.events import KeepWarmStopped as KeepWarmStopped
from warmwire.domain.events import KeptWarm as KeptWarm
from warmwire.domain.events import OutageEnded as OutageEnded
from warmwire.domain.events import OutageStarted as OutageStarted
from warmwire.domain.events import Repaired as Repaired
from warmwire.domain.events import Retrying as Retrying
from warmwire.domain.events import StoreUnavailable as StoreUnavailable
from warmwire.domain.history.entries import Repair as Repair
from warmwire.domain.history.messages import Assistant as Assistant
from warmwire.domain.history.messages import Document as Document
from warmwire.domain.history.messages import Image as Image
from warmwire.domain.history.messages import Message as Message
from warmwire.domain.history.messages import Opaque as Opaque
from warmwire.domain.history.messages import Part as Part
from warmwire.domain.history.messages import Summary as Summary
from warmwire.domain.history.messages import System as System
from warmwire.domain.history.messages import Text as Text
from warmwire.domain.history.messages import Thinking as Thinking
from warmwire.domain.history.messages import ToolCall as ToolCall
from warmwire.domain.history.messages import ToolChange as ToolChange
from warmwire.domain.history.messages import ToolResult as ToolResult
from warmwire.domain.history.messages import User as User
from warmwire.domain.history.tools import Tool as Tool
from warmwire.domain.history.tools import WebSearch as WebSearch
from warmwire.domain.models import ModelFacts as ModelFacts
from warmwire.domain.request import CacheMode as CacheMode
from warmwire.domain.request import Reasoning as Reasoning
from warmwire.domain.request import Request as Request
from warmwire.domain.request import SystemBlock as SystemBlock
from warmwire.domain.result import Chunk as Chunk
from warmwire.domain.result import Citation as Citation
from warmwire.domain.result import Done as Done
from warmwire.domain.result import Restarted as Restarted
from warmwire.domain.result import Result as Result
from warmwire.domain.result import StopReason as StopReason
from warmwire.domain.result import TextDelta as TextDelta
from warmwire.domain.result import ThinkingDelta as ThinkingDelta
from warmwire.domain.result import ToolCallDelta as ToolCallDelta
from warmwire.domain.usage import Usage as Usage
from warmwire.ports.catalog import ModelCatalog as ModelCatalog
from warmwire.ports.clock import Clock as Clock
from warmwire.ports.events import EventSink as EventSink
from warmwire.ports.keys import KeyStore as KeyStore
from warmwire.ports.provider import Provider as Provider
from warmwire.ports.provider import ProviderInfo as ProviderInfo
from warmwire.ports.provider import ProviderRegistry as ProviderRegistry
from warmwire.ports.provider import StreamingProvider as StreamingProvider
from warmwire.ports.sessions import StoreError as StoreError
from warmwire.ports.stream import Stream as Stream
from warmwire.ports.transport import HttpRequest as HttpRequest
from warmwire.ports.transport import HttpResponse as HttpResponse
from warmwire.ports.transport import Timeouts as Timeouts
from warmwire.ports.transport import Transport as Transport

if TYPE_CHECKING:
    from warmwire.adapters.calls.catalog import Catalog as Catalog
    from warmwire.adapters.calls.client import Client as Client
    from warmwire.adapters.calls.client import Sessions as Sessions
    from warmwire.adapters.calls.provider import ManagedProvider as ManagedProvider
    from warmwire.adapters.codec.response import coerce_args as coerce_args
    from warmwire.adapters.functions import tool as tool
    from warmwire.adapters.recording.recorder import RecordingTransport as RecordingTransport
    from warmwire.adapters.recording.replay import ReplayMismatchError as ReplayMismatchError
    from warmwire.adapters.recording.replay import ReplayTransport as ReplayTransport
    from warmwire.adapters.transport.live import HttpxTransport as HttpxTransport
    from warmwire.containers.connect import connect as connect
    from warmwire.containers.live import Container as Container
    from warmwire.containers.settings import Settings as Settings
    from warmwire.domain.history.storage import dump_messages as dump_messages
    from warmwire.domain.history.storage import load_messages as load_messages
else:
    # Loaded on first use, so code that only builds requests waits for no adapter or library.
    _LAZY = {
        "Catalog": "adapters.calls.catalog",
        "Client": "adapters.calls.client",
        "Sessions": "adapters.calls.client",
        "ManagedProvider": "adapters.calls.provider",
        "coerce_args": "adapters.codec.response",
        "tool": "adapters.functions",
        "RecordingTransport": "adapters.recording.recorder",
        "ReplayMismatchError": "adapters.recording.replay",
        "ReplayTransport": "adapters.recording.replay",
        "HttpxTransport": "adapters.transport.live",
        "connect": "containers.connect",
        "Container": "containers.live",
        "Settings": "containers.settings",
        "dump_messages": "domain.history.storage",
        "load_messages": "domain.history.storage",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'warmwire' has no attribute {name!r}")
        return globals().setdefault(name, getattr(_load(f"warmwire.{_LAZY[name]}"), name))

    def __dir__() -> list[str]:
        return __all__

    del TYPE_CHECKING
    _loaded = [name for name in dir() if not isinstance(globals()[name], _ModuleType)]
    __all__ = sorted(name for name in (*_loaded, *_LAZY) if not name.startswith("_"))
