"""What other clients wrote.

`requests` reads one for the ledger, `kept_history` fills in what it left with the vendor, and
`marking` adds our markers to it. `histories` converts their messages to ours and back.
"""

from warmwire.adapters.codec.foreign.histories import anthropic, openai
from warmwire.adapters.codec.foreign.kept_history import KeptHistories, conversation_in
from warmwire.adapters.codec.foreign.marking import add_markers
from warmwire.adapters.codec.foreign.requests import (
    dialect_at,
    foreign_request,
    model_in,
    vendor_at,
)
