"""One provider port between an agent loop and the model vendors."""

from importlib import import_module
from typing import TYPE_CHECKING

from warmwire.adapters.calls.catalog import Catalog
from warmwire.adapters.calls.client import Client, Sessions
from warmwire.adapters.calls.keep_warm import KeepWarmStatus
from warmwire.adapters.calls.provider import ManagedProvider
from warmwire.adapters.codec.response import coerce_args
from warmwire.adapters.recording.recorder import RecordingTransport
from warmwire.adapters.recording.replay import ReplayMismatchError, ReplayTransport
from warmwire.domain.bill import Bill
from warmwire.domain.cache.advice import LifetimeAdvice
from warmwire.domain.cache.report import CacheReport, Forecast, Prepared
from warmwire.domain.cache.state import Invalidation
from warmwire.domain.cache.summary import SessionSummary
from warmwire.domain.cost import Prices
from warmwire.domain.errors import (
    AuthError,
    ConfigError,
    ContextOverflowError,
    HeaderTimeoutError,
    InvalidOutputError,
    InvalidRequestError,
    MalformedResponseError,
    MalformedToolArgsError,
    NotFoundError,
    OverloadedError,
    ProviderConnectionError,
    ProviderError,
    ProviderTimeoutError,
    QuotaError,
    RateLimitError,
    ServerError,
    StreamStallError,
    TotalTimeoutError,
    TruncatedError,
)
from warmwire.domain.events import (
    CacheMiss,
    CallFinished,
    CatalogUnavailable,
    ColdCache,
    DefaultModelUsed,
    Event,
    FallingBack,
    KeepWarmStopped,
    KeptWarm,
    Repaired,
    Retrying,
    StoreUnavailable,
)
from warmwire.domain.history.entries import Repair
from warmwire.domain.history.messages import (
    Assistant,
    Document,
    Image,
    Message,
    Opaque,
    Part,
    System,
    Text,
    Thinking,
    ToolCall,
    ToolChange,
    ToolResult,
    User,
)
from warmwire.domain.history.storage import dump_messages, load_messages
from warmwire.domain.history.tools import Tool, WebSearch
from warmwire.domain.models import ModelFacts
from warmwire.domain.request import CacheMode, Reasoning, Request, SystemBlock
from warmwire.domain.result import (
    Chunk,
    Citation,
    Done,
    Result,
    StopReason,
    TextDelta,
    ThinkingDelta,
    ToolCallDelta,
)
from warmwire.domain.usage import Usage
from warmwire.ports.catalog import ModelCatalog
from warmwire.ports.clock import Clock
from warmwire.ports.events import EventSink
from warmwire.ports.keys import KeyStore
from warmwire.ports.provider import Provider, ProviderInfo, ProviderRegistry, StreamingProvider
from warmwire.ports.sessions import StoreError
from warmwire.ports.stream import Stream
from warmwire.ports.transport import HttpRequest, HttpResponse, Timeouts, Transport

if TYPE_CHECKING:
    from warmwire.adapters.functions import tool
    from warmwire.adapters.transport.live import HttpxTransport
    from warmwire.containers.connect import connect
    from warmwire.containers.live import Container
    from warmwire.containers.settings import Settings
else:
    # Loaded on first use: httpx pulls in Rich, and dependency-injector pulls in FastAPI, wherever
    # those are installed, and code that only builds requests should not wait for them.
    _LAZY = {
        "Container": "containers.live",
        "HttpxTransport": "adapters.transport.live",
        "Settings": "containers.settings",
        "connect": "containers.connect",
        "tool": "adapters.functions",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'warmwire' has no attribute {name!r}")
        return getattr(import_module(f"warmwire.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Assistant",
    "AuthError",
    "Bill",
    "CacheMiss",
    "CacheMode",
    "CacheReport",
    "CallFinished",
    "Catalog",
    "CatalogUnavailable",
    "Chunk",
    "Citation",
    "Client",
    "Clock",
    "ColdCache",
    "ConfigError",
    "Container",
    "ContextOverflowError",
    "DefaultModelUsed",
    "Document",
    "Done",
    "Event",
    "EventSink",
    "FallingBack",
    "Forecast",
    "HeaderTimeoutError",
    "HttpRequest",
    "HttpResponse",
    "HttpxTransport",
    "Image",
    "InvalidOutputError",
    "InvalidRequestError",
    "Invalidation",
    "KeepWarmStatus",
    "KeepWarmStopped",
    "KeptWarm",
    "KeyStore",
    "LifetimeAdvice",
    "MalformedResponseError",
    "MalformedToolArgsError",
    "ManagedProvider",
    "Message",
    "ModelCatalog",
    "ModelFacts",
    "NotFoundError",
    "Opaque",
    "OverloadedError",
    "Part",
    "Prepared",
    "Prices",
    "Provider",
    "ProviderConnectionError",
    "ProviderError",
    "ProviderInfo",
    "ProviderRegistry",
    "ProviderTimeoutError",
    "QuotaError",
    "RateLimitError",
    "Reasoning",
    "RecordingTransport",
    "Repair",
    "Repaired",
    "ReplayMismatchError",
    "ReplayTransport",
    "Request",
    "Result",
    "Retrying",
    "ServerError",
    "SessionSummary",
    "Sessions",
    "Settings",
    "StopReason",
    "StoreError",
    "StoreUnavailable",
    "Stream",
    "StreamStallError",
    "StreamingProvider",
    "System",
    "SystemBlock",
    "Text",
    "TextDelta",
    "Thinking",
    "ThinkingDelta",
    "Timeouts",
    "Tool",
    "ToolCall",
    "ToolCallDelta",
    "ToolChange",
    "ToolResult",
    "TotalTimeoutError",
    "Transport",
    "TruncatedError",
    "Usage",
    "User",
    "WebSearch",
    "coerce_args",
    "connect",
    "dump_messages",
    "load_messages",
    "tool",
]
