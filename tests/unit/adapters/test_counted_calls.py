"""The calls of count-only logs come back the same from memory and from disk."""

from contextlib import closing
from io import BytesIO

import msgspec
import pytest

import warmwire as ww
from warmwire.adapters.codec.dialects import BilledRun
from warmwire.adapters.observe.explain.counted import CountedCalls, NumberedCall
from warmwire.adapters.observe.logs.call import NOT_JSON, TOO_LONG, CountedCall
from warmwire.adapters.observe.logs.lines import typed_lines

ADVICE = (BilledRun(ww.Usage(input_tokens=9), 0, "advisor"),)


@pytest.mark.parametrize("in_memory", [1, 2, 100])
def test_each_call_comes_back_once_by_conversation_and_time(in_memory):
    seen = [
        ("a", "s", 5, 1),
        ("b", "t", 3, 1),
        ("c", "s", 1, 1),
        ("a", "s", 5, 7),
        ("c", "t", 1, 1),
    ]
    with closing(CountedCalls(in_memory)) as calls:
        new = []
        for number, (identity, session, at, output) in enumerate(seen, 1):
            call = CountedCall(
                model="half a pair \udc80",
                sent_at=at,
                usage=ww.Usage(output_tokens=output),
                session_id=session,
                identity=identity,
                extra_steps=ADVICE,
            )
            new.append(calls.add(NumberedCall(number, 0, number, call)))
        found = list(calls)
    assert new == [True, True, True, False, False]
    assert [(e.number, e.inherited, e.call.usage.output_tokens) for e in found] == [
        *((3, False, 1), (1, False, 7)),
        *((0, True, 1), (2, False, 1)),
    ]
    assert all(entry.call.extra_steps == ADVICE for entry in found)


class Line(msgspec.Struct):
    n: int


@pytest.mark.parametrize(
    ("odd", "size", "skipped"),
    [(b"{", 1, NOT_JSON), pytest.param(b"x", 65 << 20, TOO_LONG, marks=pytest.mark.long)],
)
def test_an_odd_line_among_many_costs_only_itself(odd, size, skipped):
    good = b"".join(b'{"n": %d}\r\n' % n for n in range(10_000))
    lines = [*map(Line, range(10_000))]
    found = typed_lines(BytesIO(good + odd * size + b"\n\n" + good), Line)
    assert list(found) == [*lines, skipped, *lines]
