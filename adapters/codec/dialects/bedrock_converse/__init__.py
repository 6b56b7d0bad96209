"""Amazon Bedrock's Converse API."""

from warmwire.adapters.codec.dialects.bedrock_converse.decode import ConverseDecoder
from warmwire.adapters.codec.dialects.bedrock_converse.encode import (
    add_cache_point,
    count_request,
    encode,
)
from warmwire.adapters.codec.dialects.bedrock_converse.frames import FrameSplitter
from warmwire.adapters.codec.dialects.bedrock_converse.read import read
from warmwire.adapters.codec.dialects.dialect import CACHED_FIELDS, Dialect
from warmwire.domain.history.entries import HistoryRules

DIALECT = Dialect(
    name="bedrock-converse",
    # Converse also allows `.` and `:` in an id, but Claude behind it does not.
    history=HistoryRules(
        call_id="[a-zA-Z0-9_-]{1,64}", result_media="on_success", starts_with_user=True
    ),
    encode=encode,
    history_field="messages",
    decoder=ConverseDecoder,
    splitter=FrameSplitter,
    mark=add_cache_point,
    markers=("cache_point",),
    output="tool",
    options=("top_p", "stop", "strict"),
    budgets_thinking=True,
    image_urls="none",
    cached_fields=CACHED_FIELDS
    | {"messages", "toolConfig", "additionalModelRequestFields", "outputConfig"},
    count_request=count_request,
    count_field="inputTokens",
    reader=read,
    model_in_path="/model/(.+)/converse(?:-stream)?",
)
