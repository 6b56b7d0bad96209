"""A vendor that runs in the process, with the real wire formats, rejections and prefix cache.

1. `vendor` takes a request, and `dialects` picks `chat/`, `messages/` or `responses/` by its path.
2. That folder reads the body into a `prompt`, or rejects it as the `models` and `checks` demand.
3. The `script` gives the reply or the fault, and the `cache` is read and written.
4. The folder writes the reply, or `errors` words the rejection, and `delivery` sends it.

The `listener` puts all this on a socket.

It judges each request from its bytes and shares no code with the encoders or the fingerprint:
otherwise a hit here would prove nothing about a hit there.
"""

from warmwire.adapters.simulator.cache import SimulatedCache
from warmwire.adapters.simulator.models import SimulatedModel
from warmwire.adapters.simulator.script import Fault, ScriptedReply
from warmwire.adapters.simulator.vendor import SimulatedVendor

__all__ = ["Fault", "ScriptedReply", "SimulatedCache", "SimulatedModel", "SimulatedVendor"]
