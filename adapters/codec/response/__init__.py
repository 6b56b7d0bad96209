"""From a response's bytes to a result or an error.

`decoding` has the dialect fill in a `Reply`. At its end, `assemble` makes the message of it, with
each call's `arguments` read, and `price` works out the bill.
"""

from warmwire.adapters.codec.response.coercion import coerce_args
from warmwire.adapters.codec.response.decoding import Decoding, Outcome, decode
from warmwire.adapters.codec.response.price import ServedAt, cost_of_runs, served_at
