"""Wire formats, one folder each. A dialect turns values into bytes and back, and does no I/O.

`dialect` says what one must provide, `reply` what its decoder fills in, and `reading` what it makes
of another client's request. `shared` holds helpers. A new folder is listed in `_NAMES`, and is
imported when it is first used.
"""

from importlib import import_module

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
from warmwire.domain.lazy import LazyMapping

_NAMES = ("anthropic-messages", "openai-responses", "openai-chat", "gemini", "bedrock-converse")


def _load(name: str) -> Dialect:
    dialect: Dialect = import_module(f"{__name__}.{name.replace('-', '_')}").DIALECT
    return dialect


DIALECTS = LazyMapping(lambda: _NAMES, _load)
# warmwire reads this one more, and never writes it.
READ_DIALECTS = LazyMapping(lambda: (*_NAMES, "bedrock-invoke"), _load)
