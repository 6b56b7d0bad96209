"""Every contender's bill for one conversation."""

from collections.abc import Mapping, Sequence

from benchmarks.cost.baselines import floor, mark_last_two
from benchmarks.cost.bill import Bill, meter, timed
from benchmarks.cost.contenders import OURS, Ours
from benchmarks.cost.ours import converse
from benchmarks.cost.workloads import Conversation


async def compare(
    conversation: Conversation, peers: Mapping[str, Sequence[bytes]]
) -> dict[str, Bill]:
    unmarked = await converse(Ours(cache="off", tool_changes=False), conversation)
    bills = {"floor": floor(unmarked)}
    for name, options in OURS.items():
        bills[name] = await meter(await converse(options, conversation))
    for name, bodies in peers.items():
        bills[name] = await meter(timed(bodies, conversation))
    bills["last two messages"] = await meter(map(mark_last_two, unmarked))
    bills["no caching"] = await meter(unmarked)
    return bills
