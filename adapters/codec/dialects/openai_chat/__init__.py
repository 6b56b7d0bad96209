"""OpenAI's Chat Completions API, as its many hosts speak it."""

from warmwire.adapters.codec.dialects.dialect import CACHED_FIELDS, Dialect
from warmwire.adapters.codec.dialects.openai_chat.decode import ChatDecoder
from warmwire.adapters.codec.dialects.openai_chat.encode import encode
from warmwire.adapters.codec.dialects.openai_chat.read import read
from warmwire.domain.history.entries import HistoryRules

DIALECT = Dialect(
    name="openai-chat",
    # Some hosts read the tool's name back out of ids such as `functions.read:0`.
    history=HistoryRules(
        call_id="[a-zA-Z0-9_.:-]{1,40}", result_media="never", system_turns="anywhere"
    ),
    encode=encode,
    history_field="messages",
    decoder=ChatDecoder,
    output="strict",
    options=("top_p", "stop", "seed", "parallel_tool_calls", "strict"),
    markers=("cache_control", "breakpoint"),
    takes_long_ttl=lambda vendor: vendor.cache.markers != "breakpoint",
    takes_pdfs=lambda vendor: vendor.quirks.file_parts,
    cached_fields=CACHED_FIELDS | {"messages", "enable_thinking", "chat_template_kwargs"},
    reader=read,
    path_end="/chat/completions",
)
