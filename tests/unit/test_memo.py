"""The memo of encoded prefixes saves work, and must change nothing else."""

import copy
import random
from dataclasses import replace

import pytest

import warmwire as ww
from tests.traffic import BASH, PDF, PNG, READ
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request.encoding import encode
from warmwire.adapters.codec.request.memo import Memo
from warmwire.adapters.codec.target import target_for
from warmwire.adapters.codec.vendors import VENDORS
from warmwire.domain.cache.fingerprint import compare, fingerprint

SPECS = [
    *("anthropic/claude-sonnet-5", "anthropic/claude-opus-5-5", "openai/gpt-5.6", "openai/gpt-5.5"),
    *("openrouter/anthropic/claude-sonnet-5", "mistral/m", "deepseek/m", "gemini/gemini-3.5-flash"),
    *("bedrock/anthropic.claude-sonnet-5", "bedrock/amazon.nova-pro-v1:0", "bedrock/meta.llama4"),
]
EXTRA = [ww.Tool(name, "More.", {"properties": {}}) for name in ("grep", "notes.list", "ls")]


def target(spec, *, images=True):
    vendor, _, model = spec.partition("/")
    record = next(record for record in VENDORS if record.id == vendor)
    return target_for(record, DIALECTS, model, ww.ModelFacts(supports_images=images))


TARGETS = [*map(target, SPECS), target("openai/gpt-5.6", images=False)]


class Conversation:
    """A history that mostly grows, and now and then suffers all that an agent can do to it."""

    def __init__(self, rng, first):
        self.rng, self.target = rng, first
        self.history = [ww.User("Start")]
        self.options = {"system": "Rules.", "tools": copy.deepcopy([READ, BASH]), "session_id": "s"}
        self.fallback = False

    def step(self):
        steps = {
            self.tool_round: 30, self.chat: 8, self.notice: 3, self.oddity: 5, self.rebuild: 6,
            self.edit_in_place: 3, self.edit: 1, self.rewind: 1, self.switch: 1,
            self.reconfigure: 1,
        }  # fmt: skip
        self.rng.choices(list(steps), steps.values())[0]()

    def word(self):
        return self.rng.choice(["alpha", "béta ", 'say "x"', "1", " "] * 20 + ["\ud83d"])

    def reply(self, *parts):
        own = self.target if self.rng.random() < 0.9 else self.rng.choice(TARGETS)
        item = {"type": "reasoning", "id": f"rs_{self.rng.randrange(30)}", "signature": "c2ln"}
        thinking = [ww.Thinking("Hm.", state=item)] if self.rng.random() < 0.4 else []
        origin = {"provider": own.vendor.id, "model": own.model, "dialect": own.dialect.name}
        self.history.append(ww.Assistant([*thinking, *parts], **origin))

    def tool_round(self):
        rng = self.rng
        names = rng.choices(["read", "grep", "notes.list"], k=rng.randint(1, 2))
        calls = [ww.ToolCall(f"t{rng.randrange(99)}", name, {"a": 1, "b": [2]}) for name in names]
        self.reply(self.word(), *calls)
        for call in rng.sample(calls, len(calls) if rng.random() < 0.9 else 1):
            content = self.word() if rng.random() < 0.97 else [self.word(), rng.choice([PNG, PDF])]
            self.history.append(ww.ToolResult(call.id, content, is_error=rng.random() < 0.1))

    def chat(self):
        self.reply(self.word())
        self.history.append(ww.User(self.word()))

    def notice(self):
        tool = copy.deepcopy(self.rng.choice(EXTRA))
        notices = [ww.System("Now."), ww.ToolChange([tool]), ww.ToolChange(remove=[tool.name])]
        self.history.insert(len(self.history) - self.rng.randrange(2), self.rng.choice(notices))

    def oddity(self):
        search = ww.Opaque({"type": "server_tool_use", "id": "s1", "name": "web_search"})
        if self.rng.random() < 0.5:
            self.reply(*self.rng.choice([[], ["Prefill "], [search]]))
        else:
            self.history.append(self.rng.choice([ww.User("And"), ww.ToolResult("none", "Late")]))

    def rebuild(self):
        self.history = ww.load_messages(ww.dump_messages(self.history))

    def edit_in_place(self):
        parts = [p for m in self.history if isinstance(m, ww.Assistant) for p in m.content]
        tools = [t for m in self.history if isinstance(m, ww.ToolChange) for t in m.add]
        edited = self.rng.choice(
            [part.args for part in parts if isinstance(part, ww.ToolCall)]
            + [part.state for part in parts if getattr(part, "state", None)]
            + [tool.parameters for tool in (*tools, *self.options["tools"])]
        )
        if self.rng.random() < 0.5:
            edited["a"] = True if edited.get("a") is not True else 1  # Equal, as Python sees it.
        else:
            first = next(iter(edited))
            edited[first] = edited.pop(first)

    def edit(self):
        self.history[self.rng.randrange(len(self.history))] = ww.User("Edited")

    def rewind(self):
        del self.history[max(len(self.history) - self.rng.randint(1, 8), 1) :]

    def switch(self):
        self.target, self.fallback = self.rng.choice(TARGETS), self.rng.random() < 0.5

    def reconfigure(self):
        choices = {
            "system": ["Other.", ()],
            "tools": [copy.deepcopy([READ]), [ww.Tool("x", "", {"type": "object"})]],
            "tool_choice": ["none", "auto"],
            "reasoning": ["off", "high", None],
            "cache": ["off", "long", None],
            "output_schema": [{"type": "object"}, None],
        }
        name = self.rng.choice(list(choices))
        self.options[name] = self.rng.choice(choices[name])


def seen(request, conversation, last, memo):
    """All that the rest of the library sees of an encoding, and its fingerprint."""
    try:
        e = encode(Ask(request, conversation.target, fallback=conversation.fallback), memo=memo)
    except ww.InvalidRequestError as error:
        return str(error), last
    now = fingerprint(e.send.segments)
    assert e.send.fingerprint == now
    change = last and compare(last, now, e.send.segments)
    return (e.body, e.url, e.headers, list(e.send.segments), e.markers, e.repairs, change), now


def check(first, seed, steps):
    conversation, last = Conversation(random.Random(seed), first), None
    memo = Memo(lambda: 0).of(None)
    for step in range(steps):
        conversation.step()
        request = ww.Request(conversation.history, **conversation.options)
        with_memo, _ = seen(request, conversation, last, memo)
        without, last = seen(request, conversation, last, None)
        assert with_memo == without, (seed, step)


@pytest.mark.parametrize("first", TARGETS, ids=str)
def test_the_memo_is_invisible(first):
    for seed in range(2):
        check(first, f"{first}/{seed}", 30)


@pytest.mark.long
@pytest.mark.parametrize("first", TARGETS, ids=str)
def test_the_memo_is_invisible_over_many_more_conversations(first):
    for seed in range(2, 10):
        check(first, f"{first}/{seed}", 40)


def loop(rounds, text="Text"):
    history = [ww.User("Start")]
    for number in range(rounds):
        call = ww.ToolCall(f"call{number:05}", "read", {"n": number})
        history += [ww.Assistant(["Next.", call]), ww.ToolResult(call.id, text)]
    return ww.Request(history, tools=[READ], session_id="s")


def counting(plain):
    """The target, with a dialect that notes how many entries it is asked to write."""
    written = []

    def encode(plan):
        written.append(len(plan.entries))
        return plain.dialect.encode(plan)

    return replace(plain, dialect=replace(plain.dialect, encode=encode)), written


@pytest.mark.parametrize("plain", TARGETS, ids=str)
def test_a_turn_writes_only_its_last_messages_even_from_a_rebuilt_history(plain):
    (watched, written), memo = counting(plain), Memo(lambda: 0).of(None)
    encode(Ask(loop(100), watched), memo=memo)
    written.clear()
    encode(Ask(loop(101), watched), memo=memo)
    assert sum(written) == 6


def test_it_is_bounded_in_bytes_and_separate_for_each_tenant():
    (watched, written), memo = counting(TARGETS[0]), Memo(lambda: 0, max_bytes=1_000_000)

    def is_kept(tenant, request):
        written.clear()
        encode(Ask(request, watched), memo=memo.of(tenant))
        return sum(written) < 10

    large, too_large = loop(20, "x" * 10_000), loop(20, "x" * 100_000)
    assert [is_kept(tenant, large) for tenant in "aabba"] == [False, True, False, True, False]
    assert [is_kept("a", too_large) for _ in range(2)] == [False, False]


def test_text_that_became_thinking_in_a_rebuilt_history_is_noticed():
    memo, request = Memo(lambda: 0).of(None), loop(9)
    encode(Ask(request, TARGETS[0]), memo=memo)
    history = list(loop(9).history)
    history[1] = ww.Assistant([ww.Thinking("Next."), history[1].content[1]])
    edited = replace(request, messages=history)
    assert encode(Ask(edited, TARGETS[0]), memo=memo).body == encode(Ask(edited, TARGETS[0])).body


def test_an_edit_made_while_a_message_was_out_of_the_history_is_noticed():
    memo, original = Memo(lambda: 0).of(None), list(loop(12).history)

    def body(history, memo=None):
        return encode(Ask(replace(loop(0), messages=history), TARGETS[0]), memo=memo).body

    body(original[:19], memo)
    with_a_copy = [original[0], copy.deepcopy(original[1]), *original[2:]]
    original[1].content[1].args["n"] = "edited"
    body(with_a_copy[:23], memo)
    assert body(original, memo) == body(original)
