"""ChatWarmwire under real agents and graphs."""

import asyncio
import base64
import itertools
import operator
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import reduce

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.agents.structured_output import ProviderStrategy
from langchain_core import exceptions
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    trim_messages,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

import warmwire as ww
from tests.frameworks.simulated import (
    CLAUDE,
    DEEPSEEK,
    GPT,
    LOOP,
    RULES,
    THOUGHT,
    blocking_client,
    sent,
    weather,
)
from warmwire import testing
from warmwire.integrations.langchain import ChatWarmwire
from warmwire.testing import Fault, SimulatedVendor

pytestmark = pytest.mark.filterwarnings("ignore:`stream_events")

THREAD = {"configurable": {"thread_id": "t1"}}
ASK = {"messages": [("user", "Weather in Oslo?")]}


class City(BaseModel):
    name: str
    people: int = 0


@pytest.fixture
def client(vendor, events):
    with blocking_client(vendor, events=events) as client:
        yield client


@pytest.fixture
def model(client):
    return ChatWarmwire(model=CLAUDE, client=client)


def verdicts(messages):
    return [m.response_metadata["cache"]["status"] for m in messages if isinstance(m, AIMessage)]


def whole(chunks):
    return reduce(operator.add, chunks)


async def drain(chunks):
    return [chunk async for chunk in chunks]


WAYS = {
    "invoke": lambda agent: agent.invoke(ASK, THREAD),
    "ainvoke": lambda agent: asyncio.run(agent.ainvoke(ASK, THREAD)),
    "stream": lambda agent: list(agent.stream(ASK, THREAD, stream_mode="messages")),
    "astream": lambda a: asyncio.run(drain(a.astream(ASK, THREAD, stream_mode="messages"))),
    "events": lambda agent: list(agent.stream_events(ASK, THREAD, version="v3")),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("spec", [CLAUDE, GPT, DEEPSEEK])
def test_an_agent_sends_what_a_hand_written_loop_would(spec, way, vendor, client):
    vendor.script(*LOOP, "Still sunny.")
    model = ChatWarmwire(model=spec, client=client, reasoning="high")
    agent = create_agent(model, [weather], system_prompt=RULES, checkpointer=InMemorySaver())
    WAYS[way](agent)
    WAYS[way](agent)  # This turn's history comes from the checkpoint.
    messages = agent.get_state(THREAD).values["messages"]
    assert verdicts(messages) == ["first", "hit", "hit"]
    assert messages[1].content_blocks[0]["reasoning"] == THOUGHT
    assert messages[3].text == "Sunny."
    assert messages[3].usage_metadata["input_token_details"]["cache_read"] > 1000
    assert client.sessions.summary("t1").calls == 3

    by_hand = SimulatedVendor(LOOP)
    schema = {"properties": {"city": {"type": "string"}}, "required": ["city"], "type": "object"}
    options = {"tools": [ww.Tool("weather", weather.__doc__, schema)], "reasoning": "high"}
    history = [ww.User("Weather in Oslo?")]
    with blocking_client(by_hand) as other:
        for answer in (ww.ToolResult("call_1", weather("Oslo")), history[0], None):
            request = ww.Request(history, system=RULES, session_id="t1", **options)
            history += [other.provider(spec).execute(request).message, answer]
    unstreamed = {"stream": None, "stream_options": None}
    assert sent(vendor) | unstreamed == sent(by_hand) | unstreamed
    assert THOUGHT.encode() in vendor.requests[-1].body


def test_a_changing_system_prompt_is_named_with_its_cost(vendor, model):
    vendor.script(*LOOP)
    minutes = itertools.count()
    clock = dynamic_prompt(lambda request: f"It is 10:0{next(minutes)}. {RULES}")
    last = create_agent(model, [weather], middleware=[clock]).invoke(ASK, THREAD)["messages"][-1]
    cache = last.response_metadata["cache"]
    assert (cache["alarm"], cache["path"]) == (True, "system[0]")
    assert 0 < cache["lost_cost"] < last.response_metadata["cost"]


def test_the_steady_block_of_a_system_prompt_is_cached_by_itself(model):
    for minute in (1, 2):
        blocks = [{"type": "text", "text": text} for text in (RULES, f"It is 10:0{minute}.")]
        reply = model.invoke([SystemMessage(blocks), "Hi"], THREAD)
    assert reply.response_metadata["cache"]["path"] == "system[1]"
    assert reply.usage_metadata["input_token_details"]["cache_read"] > 1000


def test_another_models_reply_is_sent_with_its_thinking_reported_as_withheld(vendor, model, events):
    theirs = AIMessage([{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "So."}])
    model.invoke(["Hi", theirs, "Why?"])
    assert [block["text"] for block in sent(vendor)["messages"][1]["content"]] == ["So."]
    assert "withheld" in str(events.of(ww.Repaired)[0])


async def test_a_cancelled_call_on_a_blocking_client_ends_there_too():
    class Silent:
        entered, left = threading.Event(), threading.Event()
        clock = testing.FakeClock()

        @asynccontextmanager
        async def send(self, request):
            self.entered.set()
            try:
                yield await asyncio.Future()
            finally:
                self.left.set()

    with blocking_client(Silent()) as client:
        task = asyncio.create_task(drain(ChatWarmwire(model=CLAUDE, client=client).astream("Hi")))
        await asyncio.to_thread(Silent.entered.wait)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert Silent.left.is_set()


def test_parallel_nodes_and_sub_agents_raise_no_alarm(client, events):
    def node(role):
        def chat(state):
            model = ChatWarmwire(model=CLAUDE, client=client)
            return {"messages": [model.invoke([SystemMessage(role + RULES), *state["messages"]])]}

        return chat

    tasks = itertools.count()
    helper = create_agent(ChatWarmwire(model=CLAUDE, client=client), system_prompt=RULES)

    def delegate(state):
        for _ in range(2):
            helper.invoke({"messages": [("user", f"Task {next(tasks)}"), ("ai", "?"), "Go."]})

    graph = StateGraph(MessagesState)
    for name, step in {
        "poet": node("Poet. "),
        "critic": node("Critic. "),
        "boss": delegate,
    }.items():
        graph.add_node(name, step).add_edge(START, name)
    app = graph.compile(checkpointer=InMemorySaver())
    app.invoke(ASK, THREAD)
    assert verdicts(app.invoke(ASK, THREAD)["messages"]) == ["first", "first", "hit", "hit"]
    assert not events.of(ww.CacheMiss)
    assert client.sessions.summary("t1").calls == 2


def test_a_thread_is_the_session_outside_a_graph_too(model):
    assert model.invoke("Hi", THREAD).response_metadata["session_id"] == "t1"
    assert whole(model.stream("Hi", THREAD)).response_metadata["session_id"] == "t1"
    assert model.invoke("Hi", THREAD, session_id="s").response_metadata["session_id"] == "s"
    assert model.invoke("Hi").response_metadata["session_id"] is None


def test_an_edited_reply_is_sent_as_edited_with_its_thinking(vendor, model):
    vendor.script([ww.Thinking(THOUGHT), "Looking.", *LOOP[0][1:], ww.ToolCall("b", "weather", {})])
    model = model.bind_tools([weather], reasoning="high")
    reply = model.invoke("Hi")
    reply.content, reply.tool_calls = "Edited.", [reply.tool_calls[0] | {"args": {"city": "Bodø"}}]
    model.invoke(["Hi", reply, ToolMessage("No.", tool_call_id="call_1", status="error")])
    _, said, answered = sent(vendor)["messages"]
    thinking, text, call = said["content"]
    assert thinking["signature"] and (text["text"], call["input"]) == ("Edited.", {"city": "Bodø"})
    assert answered["content"][0]["is_error"]


def test_with_no_client_models_share_one_across_loops_and_threads(vendor):
    with vendor.listen() as url:
        host = {"base_url": url.removesuffix("/v1") + "/v1", "api_key": "s3cret"}

        def model():
            return ChatWarmwire(model=CLAUDE, settings=ww.Settings(vendors={"anthropic": host}))

        replies = [asyncio.run(model().ainvoke(RULES, THREAD)) for _ in range(2)]
        replies.append(whole(asyncio.run(drain(model().astream(RULES, THREAD)))))
        replies.append(model().invoke(RULES, THREAD))
        assert verdicts(replies) == ["first", "hit", "hit", "hit"]
        with ThreadPoolExecutor(4) as pool:
            assert [reply.text for reply in pool.map(model().invoke, "abcd")] == ["OK"] * 4


async def test_an_async_client_serves_its_loop_and_other_threads(vendor):
    async with testing.connect(transport=vendor) as client:
        model = ChatWarmwire(model=CLAUDE, client=client)
        assert (await model.ainvoke("Hi")).text == "OK"
        assert (await asyncio.to_thread(lambda: whole(model.stream("Hi")))).text == "OK"
        assert (await asyncio.to_thread(asyncio.run, model.ainvoke("Hi"))).text == "OK"
        for blocking in (model.invoke, lambda text: list(model.stream(text))):
            with pytest.raises(RuntimeError, match=r"warmwire\.sync"):
                blocking("Hi")


def test_a_stream_that_is_left_ends_its_call(vendor, model, events):
    vendor.script("A long reply. " * 50)
    chunks = model.stream("Hi")
    next(chunks)
    chunks.close()
    assert [event.outcome for event in events.of(ww.CallFinished)] == ["left"]


@pytest.mark.parametrize("way", ["invoke", "stream", "events"])
def test_a_call_with_broken_arguments_is_invalid_and_is_never_run(way, vendor, model):
    vendor.script(Fault("malformed_tool_args"))
    agent = create_agent(model, [weather], checkpointer=InMemorySaver())
    WAYS[way](agent)
    reply = agent.get_state(THREAD).values["messages"][1]
    assert not reply.tool_calls and "oops" in reply.invalid_tool_calls[0]["args"]
    assert agent.invoke(ASK, THREAD)["messages"][-1].text == "OK"
    assert sent(vendor)["messages"][2]["content"][0]["is_error"]


@pytest.mark.parametrize(
    ("kind", "ours", "theirs", "retryable"),
    [
        ("context_overflow", ww.ContextOverflowError, exceptions.ContextOverflowError, False),
        ("rate_limit", ww.RateLimitError, exceptions.ModelRateLimitError, True),
        ("server", ww.ServerError, exceptions.ModelAPIError, True),
    ],
)
def test_an_error_is_of_both_libraries(kind, ours, theirs, retryable, vendor, model):
    vendor.script(*[Fault(kind)] * 40)
    for call in (model.invoke, lambda text: list(model.stream(text))):
        with pytest.raises(theirs) as caught:
            call("Hi")
        error = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(error, ours) and error.is_retryable is retryable and error.status


def test_options_reach_the_vendor(vendor, client):
    model = ChatWarmwire(CLAUDE, client=client, max_tokens=99, reasoning="off")
    bound = model.bind_tools(
        [weather], tool_choice="weather", strict=True, parallel_tool_calls=False
    )
    bound.invoke("Hi", stop=["END"])
    body = sent(vendor)
    assert (body["max_tokens"], body["stop_sequences"]) == (99, ["END"])
    assert body["tool_choice"] == {
        "type": "tool",
        "name": "weather",
        "disable_parallel_tool_use": True,
    }
    assert body["tools"][0]["strict"]


def test_what_cannot_be_done_is_refused_by_name(model):
    with pytest.raises(TypeError, match="'logprobs'"):
        model.invoke("Hi", logprobs=True)
    with pytest.raises(ValueError, match="'file_search'"):
        model.bind_tools([{"type": "file_search"}]).invoke("Hi")
    with pytest.raises(ValueError, match=r"messages\[1\].*audio"):
        model.invoke(
            ["Hi", HumanMessage([{"type": "audio", "base64": "AA==", "mime_type": "audio/wav"}])]
        )
    with pytest.warns(UserWarning, match="does not use max_retries"):
        ChatWarmwire(model=CLAUDE, max_retries=2)
    with pytest.raises(TypeError, match="base_url"):
        ChatWarmwire(model=CLAUDE, settings=ww.Settings(), base_url="http://127.0.0.1:1/v1")


def test_a_key_and_a_host_are_taken_as_other_chat_models_take_them():
    with (vendor := testing.SimulatedVendor(["Hello."])).listen() as url:
        model = ChatWarmwire(model=CLAUDE, api_key="s3cret", base_url=f"{url}/v1")
        assert model.invoke("Hi").text == "Hello."
    assert vendor.requests[0].headers["x-api-key"] == "s3cret" and "s3cret" not in repr(model)


def test_typed_output_is_parsed_and_its_failure_is_langchains(vendor, model):
    vendor.script('{"name": "Oslo"}', "No idea.", "No idea.", '{"name": "Bodø"}')
    assert model.with_structured_output(City).invoke("Hi") == City(name="Oslo")
    with pytest.raises(exceptions.OutputParserException):
        model.with_structured_output(City).invoke("Hi")
    failed = model.with_structured_output(City, include_raw=True).invoke("Hi")
    assert failed["parsing_error"] and failed["raw"].text == "No idea."
    agent = create_agent(model, [weather], response_format=ProviderStrategy(City))
    assert agent.invoke(ASK)["structured_response"] == City(name="Bodø")


def test_images_and_files_cross_in_messages_and_results(vendor, model):
    def block(kind, data, media_type):
        return {"type": kind, "base64": base64.b64encode(data).decode(), "mime_type": media_type}

    image = block("image", b"\xff\xd8\xff", "image/jpeg")
    pdf = block("file", b"%PDF", "application/pdf") | {"filename": "a.pdf"}
    notes = {"type": "text-plain", "text": "Notes", "mime_type": "text/plain"}
    call = AIMessage("", tool_calls=[{"id": "a", "name": "weather", "args": {}}])
    model.invoke([HumanMessage([image, pdf, notes]), call, ToolMessage([image], tool_call_id="a")])
    asked, _, answered = sent(vendor)["messages"]
    assert [block["type"] for block in asked["content"]] == ["image", "document", "text"]
    assert answered["content"][0]["content"][0]["type"] == "image"


def test_no_key_is_shown_serialised_or_traced(client):
    seen = []

    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, *args, **kwargs):
            seen.append((args, kwargs))

    headers = {"extra_headers": {"x-key": "s3cret"}}
    settings = ww.Settings(vendors={"anthropic": {"api_key": "s3cret"}})
    model = ChatWarmwire(model=CLAUDE, settings=settings, options=headers)
    seen += [model, str(model), model.model_dump_json(), model.to_json(), model.asdict()]
    model = ChatWarmwire(model=CLAUDE, client=client, options=headers, callbacks=[Tracer()])
    seen += [model.invoke("Hi", **headers), list(model.stream("Hi", **headers))]
    assert len(seen) == 9 and "s3cret" not in repr(seen)


def test_the_model_counts_tokens_for_trimming_with_no_tokenizer():
    model = ChatWarmwire(CLAUDE)
    history = [HumanMessage(RULES), AIMessage("Yes."), HumanMessage("Is it sunny?")]
    assert trim_messages(history, max_tokens=100, token_counter=model) == history[1:]
    count = model.get_num_tokens_from_messages
    assert count(history, tools=[weather]) > count(history) > model.get_num_tokens(RULES) > 1000


@pytest.mark.parametrize("spec", [CLAUDE, "anthropic/claude-fable-5-1", GPT])
@pytest.mark.parametrize("profile", [None, {"max_input_tokens": 100_000}])
def test_an_agent_gets_typed_output_without_forcing_a_tool(spec, profile):
    class Sky(BaseModel):
        sunny: bool

    vendor = SimulatedVendor([LOOP[0], '{"sunny": true}'])
    with blocking_client(vendor) as client:
        model = ChatWarmwire(spec, client=client, reasoning="low", profile=profile)
        state = create_agent(model, [weather], response_format=Sky).invoke(ASK)
    assert state["structured_response"] == Sky(sunny=True)
    assert sent(vendor).get("tool_choice") in (None, "auto", {"type": "auto"})
