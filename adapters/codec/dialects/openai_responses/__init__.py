"""OpenAI's Responses API, used statelessly."""

from warmwire.adapters.codec.dialects.dialect import CACHED_FIELDS, Dialect
from warmwire.adapters.codec.dialects.openai_responses.decode import ResponsesDecoder
from warmwire.adapters.codec.dialects.openai_responses.encode import count_request, encode
from warmwire.adapters.codec.dialects.openai_responses.read import read
from warmwire.domain.history.entries import HistoryRules

DIALECT = Dialect(
    name="openai-responses",
    history=HistoryRules(
        call_id="[a-zA-Z0-9_-]{1,64}", result_media="always", system_turns="anywhere"
    ),
    encode=encode,
    history_field="input",
    decoder=ResponsesDecoder,
    output="strict",
    options=("top_p", "parallel_tool_calls", "strict"),
    markers=("breakpoint",),
    prewarm=lambda plan: {"prompt_cache_options": {"prewarm": True}},
    min_output_tokens=16,
    tool_changes=("appended",),
    web_search="limited",
    cached_fields=CACHED_FIELDS | {"input"},
    count_request=count_request,
    reader=read,
    path_end="/responses",
    shows_tool_runs=True,
)
