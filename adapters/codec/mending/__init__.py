"""What to send after a refusal.

The `rules` find what is refused, `remedies` read the value that the vendor wants, and `lessons`
apply that to later requests. `positions` restates an error that stands, in the caller's terms.
"""

from warmwire.adapters.codec.mending.lessons import Lesson, Mend, ModelLessons
from warmwire.adapters.codec.mending.positions import restated
from warmwire.adapters.codec.mending.rules import is_repeat, lesson_from
