"""What a tenant holds: defaults, keys, prefixes, inner calls and lessons."""

import asyncio
from dataclasses import replace

import pytest

import warmwire as ww
from tests.agent import agent
from tests.traffic import LONG
from tests.unit.test_memo import loop, target
from warmwire import testing
from warmwire.adapters.calls.credentials import Keyring
from warmwire.adapters.calls.lessons import LessonBook
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.mending import Lesson
from warmwire.ports.keys import Grant

SPEC = "anthropic/claude-sonnet-5"
ASK = ww.Request("Hi", session_id="s")


async def test_a_tenant_has_the_clients_default_model_cache_and_catalogue():
    async with agent(model="anthropic/claude-opus-5-5") as a:
        tenant = a.client.for_tenant("acme")
        assert tenant.provider().info.default_model == "claude-opus-5-5"
        assert await tenant.catalog.model("anthropic", "claude-sonnet-5")
    async with testing.connect(ww.Settings(cache_ttl="1h")) as client:
        assert b'"1h"' in (await client.for_tenant("acme").provider(SPEC).prepare(ASK)).body


@pytest.mark.parametrize(("given", "answers"), [(None, "mistral"), ("deepseek", "deepseek")])
async def test_a_vendors_own_fallback_outranks_the_default_and_an_argument_both(given, answers):
    async with agent(fallback=["openai"], vendors={"anthropic": {"fallback": ["mistral/m"]}}) as a:
        a.vendor.script(testing.Fault("quota"))
        result = await a.client.for_tenant("acme").provider(SPEC, fallback=given).execute(ASK)
    assert result.provider == answers


class RotatedKeys:
    def __init__(self):
        self.refreshes = []

    async def key(self, vendor, *, refresh=False):
        self.refreshes.append(refresh)
        await asyncio.sleep(0)
        return "new" if refresh else "old"


async def test_a_tenants_store_is_read_once_and_anew_only_after_a_rejection():
    async with agent() as a:
        provider = a.client.for_tenant("acme", keys=(keys := RotatedKeys())).provider(SPEC)
        await asyncio.gather(*(provider.execute(ASK) for _ in range(3)))
        a.vendor.script(testing.Fault("auth"))
        await provider.execute(ASK)
    assert keys.refreshes == [False, True]
    assert [request.headers["x-api-key"] for request in a.vendor.requests] == ["old"] * 4 + ["new"]


def test_credentials_serve_one_event_loop_after_another():
    model, keys = target(SPEC), RotatedKeys()
    credentials = Keyring(keys).credentials(model.vendor, model.dialect)

    async def renew_together():
        await credentials.check()
        await asyncio.gather(*(credentials.grant("", b"", refresh=True) for _ in range(2)))

    for _ in range(2):
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(renew_together())
    assert keys.refreshes == [False, *[True] * 4]


async def test_a_vendor_that_needs_no_key_is_sent_none():
    model = target("llamacpp/m")
    credentials = Keyring(testing.FakeKeyStore(default=None)).credentials(
        model.vendor, model.dialect
    )
    assert await credentials.grant("", b"") == Grant({}, ())


class Signer:
    advice = "log in"

    async def sign(self, url, body, *, refresh):
        return Grant({"signature": f"{url} {body} {refresh}"}, ()) if body else None


async def test_a_signer_is_given_the_request_and_named_when_it_has_no_way_in():
    model = target(SPEC)
    keyring = Keyring(testing.FakeKeyStore(default=None), signer_for=lambda vendor: Signer())
    credentials = keyring.credentials(model.vendor, model.dialect)
    grant = await credentials.grant("url", b"body", refresh=True)
    assert grant.headers == {"signature": "url b'body' True"}
    with pytest.raises(ww.AuthError, match=r"ANTHROPIC_API_KEY or vendors.* settings, or log in$"):
        await credentials.grant("url", b"")


async def test_a_key_that_was_badly_copied_is_refused_with_the_reason():
    async with testing.connect() as client:
        with pytest.raises(ww.AuthError, match="API key holds a character that is not printable"):
            await client.for_tenant("a", keys={"anthropic": "sk-…"}).provider(SPEC).execute(ASK)


async def test_a_fallback_that_has_a_token_in_place_of_a_key_draws_no_warning(caplog):
    vendors = {"anthropic": {"api_key": "key"}, "openai": {"token_provider": lambda: "token"}}
    settings, vendor = ww.Settings(vendors=vendors), testing.SimulatedVendor()
    async with ww.connect(settings, transport=vendor) as client:
        await client.provider(SPEC, fallback=["openai", "deepseek"]).execute(ASK)
    (warning,) = [record for record in caplog.records if "fallback" in record.getMessage()]
    assert warning.name == "warmwire"
    assert "fallback deepseek cannot be used" in warning.getMessage()


@pytest.mark.parametrize("ending", ["end", "forget"])
async def test_a_prefix_is_kept_for_one_tenant_until_its_session_is_over(ending):
    async with testing.connect() as client:
        views = [client.for_tenant("a"), client.for_tenant("b")]

        async def first_message(view):
            # A kept prefix gives out the very same bytes again.
            return (await view.provider(SPEC).prepare(loop(9))).segments["messages[0]"]

        before = [await first_message(view) for view in views]
        assert before[0] is not before[1]
        await getattr(views[0].sessions, ending)("s")
        assert await first_message(views[0]) is not before[0]
        assert await first_message(views[1]) is before[1]


@pytest.mark.parametrize("ending", ["end", "forget"])
async def test_a_session_that_is_over_leaves_no_task_waiting_to_refresh_it(ending):
    async with agent(keep_warm=True) as a:
        before = asyncio.all_tasks()
        await a.turn()
        await a.clock.sleep(1)
        waiting = asyncio.all_tasks() - before
        await getattr(a.client.sessions, ending)("s")
        await a.clock.sleep(1)
        assert waiting and all(task.done() for task in waiting)


async def test_ending_a_session_stops_a_keep_warm_block_too():
    async with agent() as a:
        await a.turn()
        async with a.provider.keep_warm(a.sent, budget=1) as status:
            await a.client.sessions.end("s")
            await a.clock.sleep(600)
    assert (status.refreshes, status.stopped.cause) == (0, "ended")


@pytest.mark.parametrize("forgets", [False, True])
async def test_the_text_of_a_forgotten_session_is_not_quoted_again(forgets, tmp_path):
    store = f"sqlite:///{tmp_path}/sessions.db"
    async with agent(session_store=store) as a, agent(session_store=store) as other_worker:
        await a.turn()
        if forgets:
            await a.client.sessions.forget("s")
            await other_worker.turn()
        report = await a.turn(system=f"New. {LONG}")
    assert (report.cause, report.before is None) == ("changed", forgets)


async def test_a_registry_that_replaces_the_live_one_is_asked_for_each_fallback():
    providers = {
        "first": testing.FakeProvider([ww.QuotaError("Spent")], id="first"),
        "second": testing.FakeProvider(["Here"], id="second"),
    }
    container = testing.FakeContainer(registry=providers)
    provider = container.client().for_tenant("acme").provider("first", fallback=["second"])
    assert (await provider.execute(ASK)).text == "Here"
    await container.aclose()


class Wrapper:
    """A registered provider whose `execute` is the given function."""

    def __init__(self, id, execute):
        self.info, self.execute = ww.ProviderInfo(id=id, name=id), execute


@pytest.mark.parametrize("passed_on", ["last", "sum", "nothing"])
async def test_usage_that_a_wrapper_passes_on_is_counted_once(passed_on):
    async with agent() as a:
        usages = {"nothing": ww.Usage()}

        async def ask_twice(request):
            first, last = [await a.provider.execute(request) for _ in range(2)]
            usages.update(last=last.usage, sum=first.usage + last.usage)
            return replace(last, usage=usages[passed_on])

        a.client.registry.register(Wrapper("wrapper", ask_twice))
        await a.client.provider("wrapper").execute(ASK)
        assert (await a.summary()).calls == 2
    assert [event.usage for event in a.events.of(ww.CallFinished)] == [usages["sum"]]


@pytest.mark.parametrize("begins_in_time", [True, False])
async def test_a_call_that_outlives_its_wrapper_reports_itself(begins_in_time):
    async with agent() as a:
        tasks, began, go_on = [], asyncio.Event(), asyncio.Event()

        async def wait(request):
            began.set()
            await go_on.wait()
            return ww.Result(ww.Assistant("Late"))

        async def leave_running(request):
            tasks.append(asyncio.create_task(a.client.provider("slow").execute(request)))
            if begins_in_time:
                await began.wait()
            return ww.Result(ww.Assistant("Early"))

        a.client.registry.register(Wrapper("wrapper", leave_running))
        a.client.registry.register(Wrapper("slow", wait))
        await a.client.provider("wrapper").execute(ASK)
        go_on.set()
        await asyncio.gather(*tasks)
    assert [event.provider for event in a.events.of(ww.CallFinished)] == ["wrapper", "slow"]


REFUSED = Ask(ASK, target(SPEC))


def lesson_of(rule, **fields):
    return Lesson(choice=rule, settings={f"{rule}_limit": 7}, **fields)


def holds(book, tenant="a", session="s", rule="output"):
    ask = replace(REFUSED, request=replace(ASK, session_id=session))
    facts = book.for_ask(tenant, ask, ()).applied_to(ask).target.facts
    return getattr(facts, f"{rule}_limit") == 7


@pytest.mark.parametrize(
    ("reach", "lapses", "refusals", "here", "in_another_session", "later"),
    [
        ("model", False, 1, True, True, True),
        ("model", True, 1, True, True, False),
        ("session", False, 1, True, False, False),
        ("block", True, 1, False, False, False),
        ("block", True, 2, True, False, False),
        ("call", False, 2, False, False, False),
    ],
)
def test_a_lesson_goes_no_further_than_its_evidence(
    reach, lapses, refusals, here, in_another_session, later
):
    book = LessonBook(clock := testing.FakeClock())
    for _ in range(refusals):
        book.remember("a", REFUSED, lesson_of("output", reach=reach, lapses=lapses))
    assert (holds(book), holds(book, session="t")) == (here, in_another_session)
    assert not (holds(book, "b") or holds(book, None))
    clock.advance(300)
    assert holds(book) == later
