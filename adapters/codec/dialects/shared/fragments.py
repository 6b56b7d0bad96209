"""Files the fragments of streamed calls as they come, and judges nothing.

A fragment that has an id or a name, or another index than the last, starts a new run. The runs are
made into calls at the reply's end, by `response/calls.py`.
"""

import json

from warmwire.adapters.codec.dialects.reply import Block, Label, Reply


class Fragments:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._latest: dict[object, Block] = {}
        # The last run, under each index by which a bare fragment extends it.
        self.open: dict[object, Block] = {}

    def add(
        self, index: object, arguments: object = None, id: object = None, name: str | None = None
    ) -> Block:
        """Take a fragment, whose `arguments` are text or a value, and give its run."""
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        run = None if id or name else self.open.get(index)
        run = run or self._start(Label(index, str(id or ""), name or ""), arguments)
        self._reply.add(run, arguments)
        return run

    def _start(self, label: Label, arguments: str) -> Block:
        """A run's own `id` and `name` are a guess, which serves only its deltas."""
        run = self._reply.open("call", id=label.id, name=label.name)
        run.label = label
        if earlier := self._latest.get(label.place):
            self._reply.identify(earlier, earlier.id or label.id, earlier.name or label.name)
            run.half_character, earlier.half_character = earlier.half_character, ""
            goes_on = not label.name or arguments.lstrip()[:1] not in "{"
            run.id = earlier.id if goes_on or not label.id else label.id
            run.name = label.name or earlier.name
            if run.id == earlier.id and (goes_on or label.id):
                run.retelling = earlier.retelling
        self.open = {label.place: run, None: run}
        self._latest |= self.open
        return run
