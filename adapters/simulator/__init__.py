"""A vendor that runs in the process, with the real wire formats, rejections and prefix cache.

It judges each request from its bytes and shares no code with the encoders or the fingerprint:
otherwise a hit here would prove nothing about a hit there.
"""

from warmwire.adapters.simulator.cache import SimulatedCache
from warmwire.adapters.simulator.described import SimulatedModel
from warmwire.adapters.simulator.script import Fault, ScriptedReply
from warmwire.adapters.simulator.vendor import SimulatedVendor

__all__ = ["Fault", "ScriptedReply", "SimulatedCache", "SimulatedModel", "SimulatedVendor"]
