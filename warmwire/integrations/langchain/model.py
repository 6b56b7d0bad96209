"""The chat model."""

import atexit
import threading
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from operator import itemgetter
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableMap, RunnablePassthrough
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from langchain_core.utils.pydantic import is_basemodel_subclass
from pydantic import Field, InstanceOf, PrivateAttr

import warmwire as ww
from warmwire import sync
from warmwire.domain.request import Reasoning
from warmwire.integrations._calling import FrameworkCall, OwnersLoop
from warmwire.integrations._replies import FrameworkReply, choice_of, request_of
from warmwire.integrations.langchain.errors import for_langchain
from warmwire.integrations.langchain.messages import (
    chunks_of,
    history_of,
    last_chunks,
    tool_of,
    whole_message,
)
from warmwire.integrations.langchain.threads import place_in, session_at

_PLACE = "warmwire_place"
_REQUEST_FIELDS = {"temperature", "max_tokens", "top_p", "stop", "seed", "timeout", "reasoning"}

_shared_clients: list[tuple[ww.Settings, sync.Client]] = []
_lock = threading.Lock()


class ChatWarmwire(BaseChatModel):
    """A LangChain chat model that calls `model`, a spec such as `anthropic/claude-sonnet-5`.

    With no `client`, models with equal `settings` share one that stays open until the process
    ends. That one, like any from `warmwire.sync`, serves every thread and event loop. With an async
    client, make the model on the client's loop; blocking calls then work from other threads only.

    `api_key` and `base_url` are short for those settings of the model's vendor. `fallback` lists
    other specs. `options` holds any further field of `warmwire.Request`, as can a call's keywords.
    """

    model: str | None = None
    client: InstanceOf[ww.Client] | InstanceOf[sync.Client] | None = Field(
        default=None, exclude=True, repr=False
    )
    settings: InstanceOf[ww.Settings] | None = Field(default=None, exclude=True, repr=False)
    fallback: list[str] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    top_p: float | None = None
    stop: list[str] | str | None = None
    seed: int | None = None
    timeout: float | None = None
    reasoning: Reasoning | None = None
    streaming: bool = False
    # It may hold `extra_headers`, and so a key.
    options: dict[str, Any] = Field(default_factory=dict, exclude=True, repr=False)

    _owners_loop: OwnersLoop = PrivateAttr(default_factory=OwnersLoop)
    _shared_client: sync.Client | None = PrivateAttr(default=None)

    def __init__(self, model: str | None = None, **fields: Any) -> None:
        if fields.get("client") is not None and fields.get("settings") is not None:
            raise TypeError("give a client or settings, not both; a client has its own settings")
        if fields.get("client") is None and fields.get("settings") is None:
            # As other chat models take them.
            if host := {name: fields.pop(name) for name in fields.keys() & {"api_key", "base_url"}}:
                vendor = (model or ww.Settings().model).partition("/")[0]
                fields["settings"] = ww.Settings(vendors={vendor: host})
        elif "base_url" in fields:
            raise TypeError("beside a client or settings, base_url must be in those settings")
        if unknown := sorted(fields.keys() - type(self).model_fields.keys()):
            warnings.warn(
                f"ChatWarmwire does not use {', '.join(unknown)}. Keys, hosts and retries go in "
                "settings=, and fields of warmwire.Request in options=.",
                stacklevel=2,
            )
        # warmwire gives typed output on every model. Unless told so, `create_agent` forces a tool
        # call for it, which some models refuse and others cannot think before.
        profile = {"structured_output": True, **(fields.get("profile") or {})}
        super().__init__(**{"model": model, **fields, "profile": profile})

    def bind_tools(
        self,
        tools: Sequence[Any],
        *,
        tool_choice: str | bool | Mapping[str, Any] | None = None,
        strict: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """This model with tools: any that LangChain knows, `warmwire.Tool` or `WebSearch`."""
        bound = [
            tool
            if isinstance(tool, ww.Tool | ww.WebSearch)
            else convert_to_openai_tool(tool, strict=strict)
            for tool in tools
        ]
        return self.bind(tools=bound, tool_choice=tool_choice, **kwargs)

    def with_structured_output(
        self,
        schema: dict[str, Any] | type,
        *,
        include_raw: bool = False,
        method: str = "json_schema",
        strict: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, Any]:
        """This model with typed output, which is strict wherever the vendor and schema allow.

        `method="function_calling"` forces a tool call instead, which some models refuse.
        """
        if method == "function_calling":
            return super().with_structured_output(schema, include_raw=include_raw, **kwargs)
        if method not in ("json_schema", "json_mode"):
            raise ValueError(f"method must be 'json_schema' or 'function_calling', not {method!r}")
        untitled = isinstance(schema, dict) and "type" in schema and "function" not in schema
        model = self.bind(
            output_schema=schema if untitled else convert_to_json_schema(schema),
            ls_structured_output_format={"kwargs": {"method": method}, "schema": schema},
            **kwargs,
        )
        parser: Runnable[Any, Any] = JsonOutputParser()
        if isinstance(schema, type) and is_basemodel_subclass(schema):
            parser = PydanticOutputParser(pydantic_object=schema)
        if not include_raw:
            return model | parser
        parsed = RunnablePassthrough.assign(
            parsed=itemgetter("raw") | parser, parsing_error=lambda _: None
        )
        unparsed = RunnablePassthrough.assign(parsed=lambda _: None)
        return RunnableMap(raw=model) | parsed.with_fallbacks(
            [unparsed], exception_key="parsing_error"
        )

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        """An estimate, for `trim_messages`. LangChain's default would download a tokenizer."""
        return count_tokens_approximately(
            messages, tools=[convert_to_openai_tool(tool) for tool in tools or ()]
        )

    def get_num_tokens(self, text: str) -> int:
        """An estimate, made in the same way."""
        return count_tokens_approximately([text])

    # LangChain does not pass a call's config on to the methods that do the work.

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        return super().invoke(input, config, **_placed(config, kwargs))

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AIMessage:
        return await super().ainvoke(input, config, **_placed(config, kwargs))

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[AIMessageChunk]:
        return super().stream(input, config, **_placed(config, kwargs))

    def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        return super().astream(input, config, **_placed(config, kwargs))

    @property
    def _llm_type(self) -> str:
        return "warmwire"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        shown = self.model_dump(include={"model", "fallback", *_REQUEST_FIELDS}, exclude_none=True)
        return _without(shown | self.options, "extra_headers")

    def _get_invocation_params(self, stop: list[str] | None = None, **kwargs: Any) -> Any:
        """What traces show."""
        return super()._get_invocation_params(stop, **_without(kwargs, _PLACE, "extra_headers"))

    def _get_llm_string(self, stop: list[str] | None = None, **kwargs: Any) -> str:
        """The key in LangChain's cache of whole replies."""
        stop = stop or ([self.stop] if isinstance(self.stop, str) else self.stop)
        return super()._get_llm_string(stop, **_without(kwargs, _PLACE, "extra_headers"))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        call = self._call(messages, stop, kwargs)
        try:
            reply = FrameworkReply(call.result())
        except ww.ProviderError as error:
            reply = _reply_despite(error)
        return ChatResult(generations=[ChatGeneration(message=whole_message(reply, call.request))])

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        call = self._call(messages, stop, kwargs)
        try:
            reply = FrameworkReply(await call.aresult())
        except ww.ProviderError as error:
            reply = _reply_despite(error)
        return ChatResult(generations=[ChatGeneration(message=whole_message(reply, call.request))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        call = self._call(messages, stop, kwargs)
        try:
            with closing(call.chunks()) as chunks:
                for chunk in chunks:
                    yield from chunks_of(chunk, call.request)
        except ww.ProviderError as error:
            yield from last_chunks(_reply_despite(error), call.request)

    async def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        call = self._call(messages, stop, kwargs)
        try:
            async with aclosing(call.achunks()) as chunks:
                async for chunk in chunks:
                    for piece in chunks_of(chunk, call.request):
                        yield piece
        except ww.ProviderError as error:
            for piece in last_chunks(_reply_despite(error), call.request):
                yield piece

    def _call(
        self, messages: list[BaseMessage], stop: list[str] | None, kwargs: dict[str, Any]
    ) -> FrameworkCall:
        own = self.model_dump(include=_REQUEST_FIELDS, exclude_none=True)
        options: dict[str, Any] = own | self.options | kwargs | ({"stop": stop} if stop else {})
        place = options.pop(_PLACE, None) or place_in(None)
        spec = options.pop("model") if "/" in (options.get("model") or "") else self.model
        request = request_of(history_of(messages), _in_our_words(options))
        client = self.client or self._shared()
        if request.session_id is None:
            request = replace(request, session_id=session_at(place, client, request))
        provider = client.provider(spec, fallback=self.fallback)
        return FrameworkCall(provider, self._owners_loop, request)

    def _shared(self) -> sync.Client:
        if self._shared_client is None:
            self._shared_client = _client_for(self.settings or ww.Settings())
        return self._shared_client


def _client_for(settings: ww.Settings) -> sync.Client:
    """Applications make models freely, and connections and sessions should outlive them."""
    with _lock:
        for known, client in _shared_clients:
            if known == settings:
                return client
        client = sync.connect(settings)
        atexit.register(client.close)
        _shared_clients.append((settings, client))
        return client


def _in_our_words(given: dict[str, Any]) -> dict[str, Any]:
    options = _without(given, "stream", "ls_structured_output_format")
    options["tools"] = tools = [tool_of(tool) for tool in options.get("tools") or ()]
    choice: Any = options.get("tool_choice") or "auto"
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    options["tool_choice"] = choice_of("required" if choice in (True, "any") else choice, tools)
    if wanted := options.pop("response_format", None):
        if not (isinstance(wanted, Mapping) and "json_schema" in wanted):
            raise ValueError("response_format needs a json_schema; or use with_structured_output")
        options["output_schema"] = wanted["json_schema"]["schema"]
    return options


def _reply_despite(error: ww.ProviderError) -> FrameworkReply:
    if reply := FrameworkReply.despite(error):
        return reply
    raise for_langchain(error).with_traceback(error.__traceback__) from error.__cause__


def _placed(config: RunnableConfig | None, kwargs: dict[str, Any]) -> dict[str, Any]:
    return {_PLACE: place_in(config), **kwargs}


def _without(values: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}
