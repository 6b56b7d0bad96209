"""Google's Gemini API."""

from warmwire.adapters.codec.dialects.dialect import Dialect
from warmwire.adapters.codec.dialects.gemini.decode import GeminiDecoder
from warmwire.adapters.codec.dialects.gemini.encode import encode
from warmwire.domain.repair import HistoryRules

DIALECT = Dialect(
    name="gemini",
    history=HistoryRules(
        call_id="[a-zA-Z0-9_-]{1,64}",
        result_media="always",
        starts_with_user=True,
        ends_with_user=True,
        signs_empty_text=True,
    ),
    encode=encode,
    decoder=GeminiDecoder,
    key_header="x-goog-api-key",
)
