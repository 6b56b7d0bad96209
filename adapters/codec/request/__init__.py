"""From an `Ask` to its bytes.

`encoding` drives it. The `plan` fits the request's `reasoning`, `tools` and `media` to the model.
The dialect writes what the `memo` does not hold yet. That is cut into `segments` for the ledger,
and only then given its `markers`. `estimate` and `count` tell its size.
"""

from warmwire.adapters.codec.request.count import counting_request, declines_to_count, read_count
from warmwire.adapters.codec.request.encoding import Encoded, encode
from warmwire.adapters.codec.request.estimate import estimated_input_tokens
from warmwire.adapters.codec.request.memo import Memo
from warmwire.adapters.codec.request.origins import origin_of
from warmwire.adapters.codec.request.plan import make_plan
from warmwire.adapters.codec.request.segments import ADDED_TOOLS, Outline, segments_of
