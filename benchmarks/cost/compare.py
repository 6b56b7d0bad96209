"""Every contender's bill for one conversation."""

from collections.abc import Mapping, Sequence

from benchmarks.cost.baselines import floor, mark_last_two
from benchmarks.cost.bill import Bill, meter, timed
from benchmarks.cost.contenders import OURS, Ours
from benchmarks.cost.deferred import inline_deferred_tools
from benchmarks.cost.ours import converse
from benchmarks.cost.workloads import Conversation


async def compare(
    conversation: Conversation, peers: Mapping[str, Sequence[bytes]]
) -> dict[str, Bill]:
    unmarked = await converse(Ours(cache="off"), conversation)
    bills = {
        "floor": floor(unmarked, by_prefix=False),
        "prefix floor": floor(unmarked, by_prefix=True),
    }
    for name, options in OURS.items():
        bills[name] = await meter(await converse(options, conversation))
    for name, bodies in peers.items():
        bills[name] = await meter(timed([inline_deferred_tools(b) for b in bodies], conversation))
    bills["last two messages"] = await meter(map(mark_last_two, unmarked))
    bills["no caching"] = await meter(unmarked)
    return bills
