"""Wire formats, one folder each. A dialect turns values into bytes and back, and does no I/O.

`dialect` says what one must provide, `reply` what its decoder fills in, and `reading` what it makes
of another client's request. `shared` holds helpers. A new folder is listed in `DIALECTS`.
"""

from warmwire.adapters.codec.dialects import (
    anthropic_messages,
    bedrock_converse,
    bedrock_invoke,
    gemini,
    openai_chat,
    openai_responses,
)
from warmwire.adapters.codec.dialects.dialect import Dialect, Draft, Plan, Thought, Tooling, marker
from warmwire.adapters.codec.dialects.reading import (
    MarkerSlot,
    Reading,
    as_blocks,
    markers_in,
    plain,
)
from warmwire.adapters.codec.dialects.reply import BilledRun, Block, Piece, Reply
from warmwire.adapters.codec.dialects.shared.endings import SCHEMA_BROKEN
from warmwire.adapters.codec.dialects.shared.fields import (
    ERROR_PREFIX,
    Json,
    arguments_text,
    given,
    session_key,
    to_json,
)
from warmwire.adapters.codec.dialects.shared.think_tags import thinking_and_answer

DIALECTS = {
    module.DIALECT.name: module.DIALECT
    for module in (anthropic_messages, openai_responses, openai_chat, gemini, bedrock_converse)
}
# Those whose paths only Bedrock has. warmwire reads the second, and never writes it.
BEDROCK_DIALECTS = (bedrock_converse.DIALECT, bedrock_invoke.DIALECT)
READ_DIALECTS = (*DIALECTS.values(), bedrock_invoke.DIALECT)
