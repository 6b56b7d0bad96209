"""uv run python -m tests.soak [--calls 10000] [--at-once 200]"""

import argparse
import asyncio
import logging
import sys

from tests.soak import load, steps


class Complaints(logging.Handler):
    """Counts what asyncio only logs, such as a task's error that nobody read."""

    count = 0

    def emit(self, record):
        self.count += 1
        print(self.format(record), file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description="Soak the live stack on loopback sockets.")
    parser.add_argument("--calls", type=int, default=10_000, help="in each of the two parts")
    parser.add_argument("--at-once", type=int, default=200)
    options = parser.parse_args()
    logging.getLogger("asyncio").addHandler(complaints := Complaints(logging.ERROR))

    calls, outcomes = steps.soak(options.calls)
    print(f"Step by step, {calls} calls. Those that were ended: {dict(outcomes.most_common())}")
    leaked = False
    for http in steps.LIBRARIES:
        share = options.calls // len(steps.LIBRARIES)
        outcomes, left = asyncio.run(load.soak(http, share, options.at_once))
        print(f"Under load on {http}, {outcomes.total()} calls: {dict(outcomes.most_common())}")
        print(f"Left behind: {left}")
        leaked = leaked or load.is_leak(left)
    sys.exit(leaked or complaints.count > 0)


main()
