"""The work that a peer process is given on its standard input."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.cost.workloads import Conversation, conversation

KEY = "not-a-key"


def jobs() -> Iterator[tuple[str, dict[str, Any], Conversation]]:
    """A loopback URL, the caching options and the conversation to hold there."""
    for url, options, workload, seed in json.load(sys.stdin):
        yield url, options, conversation(workload, seed)
