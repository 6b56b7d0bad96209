"""Google's Gemini API."""

from warmwire.adapters.codec.dialects.dialect import CACHED_FIELDS, Dialect
from warmwire.adapters.codec.dialects.gemini.decode import GeminiDecoder
from warmwire.adapters.codec.dialects.gemini.encode import count_request, encode
from warmwire.adapters.codec.dialects.gemini.read import read
from warmwire.domain.history.entries import HistoryRules

DIALECT = Dialect(
    name="gemini",
    history=HistoryRules(
        call_id="[a-zA-Z0-9_-]{1,64}",
        result_media="always",
        starts_with_user=True,
        ends_with_user=True,
        signs_empty_text=True,
        tool_name="[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}",
        types_refused_in_results=("image/gif",),
    ),
    encode=encode,
    history_field="contents",
    decoder=GeminiDecoder,
    key_header="x-goog-api-key",
    options=("top_p", "stop", "seed", "strict"),
    web_search="unlimited",
    image_urls="typed",
    # Google takes every field in camel case and in snake case.
    cached_fields=CACHED_FIELDS
    | {
        *("contents", "systemInstruction", "toolConfig", "cachedContent"),
        *("system_instruction", "tool_config", "cached_content"),
        *("generationConfig.thinkingConfig", "generation_config.thinking_config"),
    },
    count_request=count_request,
    count_field="totalTokens",
    reader=read,
    model_in_path=r"/(?:models|tunedModels|endpoints)/([^/:]+):(?:streamG|g)enerateContent",
    counts_searches=True,
)
