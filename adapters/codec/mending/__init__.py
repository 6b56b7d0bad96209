"""What to send after a refusal.

A request is a set of `choices` that are ours, each with plainer equivalents in `remedies`. The
`search` asks which of them the `refusal` points at, and offers those equivalents in turn. What
works becomes one of the `lessons`, for later requests in the same `circumstances`. `positions`
restates an error that stands, in the caller's terms.
"""

from warmwire.adapters.codec.mending.lessons import Lesson, Mend, ModelLessons
from warmwire.adapters.codec.mending.positions import restated
from warmwire.adapters.codec.mending.refusal import is_repeat
from warmwire.adapters.codec.mending.search import Search
