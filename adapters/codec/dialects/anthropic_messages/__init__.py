"""Anthropic's Messages API."""

from warmwire.adapters.codec.dialects.anthropic_messages.decode import MessagesDecoder
from warmwire.adapters.codec.dialects.anthropic_messages.encode import (
    count_request,
    encode,
    prewarm,
    run_edge,
)
from warmwire.adapters.codec.dialects.anthropic_messages.read import read
from warmwire.adapters.codec.dialects.dialect import CACHED_FIELDS, Dialect
from warmwire.domain.history.entries import HistoryRules

DIALECT = Dialect(
    name="anthropic-messages",
    history=HistoryRules(
        call_id="[a-zA-Z0-9_-]{1,64}",
        result_media="on_success",
        starts_with_user=True,
        system_turns="after_user",
        run_edge=run_edge,
    ),
    encode=encode,
    history_field="messages",
    decoder=MessagesDecoder,
    markers=("cache_control",),
    marks_tools=True,
    prewarm=prewarm,
    key_header="x-api-key",
    output="tool",
    options=("top_p", "stop", "parallel_tool_calls", "strict"),
    budgets_thinking=True,
    tool_changes=("deferred", "inline"),
    web_search="limited",
    cached_fields=CACHED_FIELDS | {"messages", "mcp_servers"},
    count_request=count_request,
    reader=read,
    # Other services have messages too, under a thread or a channel.
    path_end=r"(?:^|/v\d[^/]*|/anthropic)/messages",
    model_in_path=r"/publishers/anthropic/models/(?!count-tokens)([^/:]+):(?:streamR|r)awPredict",
    shows_tool_runs=True,
)
