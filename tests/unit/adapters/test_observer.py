"""Conversations are found in traffic that does not name them."""

import itertools

import pytest

import warmwire as ww
from warmwire.adapters.codec.request.segments import Outline, segments_of
from warmwire.adapters.observe.observer import Observer
from warmwire.domain.cache.fingerprint import fingerprint
from warmwire.domain.cache.rules import CacheRules
from warmwire.domain.cache.send import Ending, Send
from warmwire.domain.usage import with_cache_on_top


class Traffic:
    """Requests in short: `"sys: u A r"` is a system prompt, then messages. Replies are capitals.

    Each word is 1,000 tokens, and the vendor reads the longest start of any earlier request.
    """

    def __init__(self, **options):
        self.observer, self.seconds, self.cached = Observer(**options), itertools.count(), set()

    def begin(self, request, session_id=None):
        system, *words = request.split()
        roles = ["assistant" if word.isupper() else "user" for word in words]
        messages = list(zip(itertools.count(), roles, words, strict=False))
        outline = Outline(tools=[], system=[("system[0]", system)], settings={}, messages=messages)
        segments, now = segments_of(outline), next(self.seconds)
        send = Send(
            id=str(now),
            target="vendor/model",
            sent_at=now,
            segments=segments,
            fingerprint=fingerprint(segments),
            rules=CacheRules(promises_hits=True),
        )
        return self.observer.begin(send, session_id)

    def end(self, ticket, reply=None):
        digests = [segment.digest for segment in ticket.send.segments]
        starts = {tuple(digests[: n + 1]) for n in range(len(digests))}
        read, written = len(starts & self.cached), len(starts - self.cached)
        self.cached |= starts
        usage = with_cache_on_top(non_cached=0, read=read * 1000, write=written * 1000, output=1)
        ending = Ending(status="done", usage=usage)
        report = self.observer.end(ticket, ending, ww.Assistant(reply) if reply else None)
        return f"{ticket.session_id.removeprefix('conversation-')} {report.cause or report.status}"

    def call(self, exchange):
        request, _, reply = exchange.partition(" > ")
        return self.end(self.begin(request), reply)


STORIES = {
    "side calls come between turns": {
        "s: u": "1 first",
        "t: q": "2 first",
        "s: u A r": "1 hit",
        "t: p": "3 first",
        "s: u A r B r": "1 hit",
    },
    "agents share a first message": {
        "s: u": "1 first",
        "t: u": "2 first",
        "s: u A r": "1 hit",
        "t: u A r": "2 hit",
    },
    "agents differ only in their replies": {
        "s: u > A": "1 first",
        "s: u > B": "2 first",
        "s: u A r": "1 hit",
        "s: u B r": "2 hit",
    },
    "the system prompt changes on every turn": {
        "s: u": "1 first",
        "t: u A r": "1 changed",
        "v: u A r B q": "1 changed",
        "s: u A r B q C p": "1 changed",
    },
    "the first message changes with the system prompt": {
        "s: u A r": "1 first",
        "t: v A r B q": "1 changed",
    },
    "only the reply links two turns": {"s: monday > A": "1 first", "s: tuesday A r": "1 changed"},
    "old turns are dropped": {"s: u A r B q": "1 first", "s: r B q C p": "1 changed"},
    "the user steps back": {"s: u A r B q": "1 first", "s: u A p": "1 rewound"},
    "a side call borrows the history": {
        "s: u A r": "1 first",
        "t: u A r B sum": "1 changed",
        "s: u A r B q": "1 hit",
    },
    "two forks go on": {
        "s: u A r": "1 first",
        "s: u A p": "1 rewound",
        "s: u A r B q": "2 hit",
        "s: u A p C q": "1 hit",
        "s: u A r B q D r": "2 hit",
    },
    "a task in common is no conversation": {"s: u A r": "1 first", "s: u B q": "2 first"},
}


@pytest.mark.parametrize("story", STORIES)
def test_each_request_is_judged_in_its_own_conversation(story):
    traffic = Traffic()
    assert {request: traffic.call(request) for request in STORIES[story]} == STORIES[story]


def test_overlapping_twins_are_two_conversations_and_both_are_judged():
    traffic, verdicts = Traffic(), []
    for request in ("s: u", "s: u A r", "s: u A r B q"):
        tickets = [traffic.begin(request), traffic.begin(request)]
        verdicts += sorted(traffic.end(ticket) for ticket in tickets)
    assert verdicts == ["1 first", "2 first", "1 hit", "2 hit", "1 hit", "2 hit"]


def test_a_retry_stays_in_the_conversation_of_its_failure():
    traffic = Traffic()
    for request in ("s: u", "s: u A r"):
        traffic.observer.end(traffic.begin(request), Ending(status="failed"))
        verdict = traffic.call(request)
    assert verdict == "1 hit" and len(traffic.observer.summaries()) == 1


def test_a_named_conversation_is_taken_at_its_word():
    traffic = Traffic()
    verdicts = [traffic.end(traffic.begin(request, "mine")) for request in ("s: u", "t: q")]
    assert verdicts == ["mine first", "mine changed"]


def test_idle_conversations_are_handed_over_and_a_busy_one_is_kept():
    forgotten = {}
    traffic, history = Traffic(on_forget=forgotten.__setitem__), "s: u"
    for number in range(2500):
        if number % 500 == 0:
            verdict, history = traffic.call(history), f"{history} A{number} r"
        traffic.call(f"t: q{number}")
    kept = traffic.observer.summaries()
    assert verdict == "1 hit" and forgotten and len(kept) + len(forgotten) == 2501
