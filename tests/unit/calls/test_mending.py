"""A refusal of something that warmwire chose is mended, reported and remembered."""

import tomllib
from contextlib import asynccontextmanager

import pytest

import warmwire as ww
from tests.traffic import BASH, LONG, PNG, READ, Canned, Tape, as_json, stream_of
from warmwire import testing

SCHEMA = {"type": "object", "properties": {}}


class Picky:
    """A vendor that refuses any request in which it finds one of the things it does not take."""

    def __init__(self, vendor, *refusals):
        self.bodies, self._refusals = [], refusals
        self._good = stream_of(vendor, "{}")

    @asynccontextmanager
    async def send(self, request):
        self.bodies.append(body := request.body.decode())
        refusals = (response for sign, response in self._refusals if sign in body)
        async with Tape(next(refusals, Canned(self._good))).send(request) as response:
            yield response


def no(message, status=400, **fields):
    return as_json({"error": {"message": message, **fields}}, status)


async def call(client, spec, **options):
    request = ww.Request(options.pop("messages", "Hi"), **options)
    return await client.provider(spec).stream(request).collect()


OFF, HIGH, TYPED = {"reasoning": "off"}, {"reasoning": "xhigh"}, {"output_schema": SCHEMA}
EFFORTS = "Supported values are: 'low', 'medium', and 'high'."
# The model, the request's options, what the vendor refuses, how it says so, and what it gets then.
CASES = [
    ("openai/gpt-5.5", OFF, '"none"', no(f"'none' is not supported. {EFFORTS}", param="reasoning.effort"), '"low"'),
    ("openai/new", OFF, '"none"', no("Unsupported value", param="reasoning.effort"), '"low"'),
    ("openai/new", HIGH, '"xhigh"', no(f"Invalid: 'xhigh'. {EFFORTS}", param="reasoning.effort"), '"high"'),
    ("openai/new", HIGH, '"effort"', no("Unsupported parameter: 'reasoning.effort'", param="reasoning.effort"), ""),
    ("openai/new", HIGH, '"summary"', no("Your organization must be verified", param="reasoning.summary"), '"xhigh"'),
    ("openai/new", {"temperature": 0.2}, "temperature", no("Not with this model.", param="temperature"), ""),
    ("openai/new", {"session_id": "s"}, "prompt_cache_key", no("Unknown parameter: 'prompt_cache_key'."), ""),
    ("openai/new", TYPED, '"strict":true', no("Invalid schema for response_format 'output'", param="text.format.schema"), '"strict":false'),
    ("openrouter/a/b", OFF, '"none"', no("Reasoning is mandatory for this endpoint and cannot be disabled."), '"low"'),
    ("openrouter/a/b", TYPED, "response_format", no("This response_format type is unavailable now"), "final_output"),
    ("openrouter/new", {}, "32000", no("Request too large for model `new` on tokens per minute (TPM): Limit 8000, Requested 32071", 413, code="rate_limit_exceeded"), ":2000,"),
    ("openrouter/new", {}, "32000", no("`max_tokens` must be less than or equal to `8,192`"), ":8192,"),
    ("openrouter/new", {}, "32000", no("maximum context length is 16384 tokens. However, you requested 32010 tokens (10 in the messages, 32000 in the completion)"), ":4096,"),
    ("openrouter/new", {}, '"max_tokens"', no("Use 'max_completion_tokens' instead.", param="max_tokens"), '"max_completion_tokens"'),
    ("groq/new", {}, "stream_options", no("Extra inputs are not permitted: stream_options", 422), ""),
    ("groq/new", HIGH, "reasoning_effort", no("Unrecognized request argument supplied: reasoning_effort"), ""),
    ("deepseek/new", TYPED, "tool_choice", no("This model does not support this tool_choice"), "final_output"),
    ("anthropic/new-9000", {}, "32000", no("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for new-9000"), ":8192,"),
    ("anthropic/new", {"system": LONG}, "cache_control", no("system.0.cache_control: Extra inputs are not permitted"), ""),
    ("anthropic/claude-new", {"cache": "long"}, '"ttl"', no("messages.0.content.0.cache_control.ttl: Extra inputs are not permitted"), "cache_control"),
    ("anthropic/new", HIGH, '"enabled"', no('"thinking.type.enabled" is not supported. Use "thinking.type.adaptive"'), '"adaptive"'),
    ("anthropic/new", {"temperature": 1.5}, "1.5", no("temperature: range: 0..1"), '"temperature":1'),
    ("gemini/new", {"reasoning": "minimal"}, "MINIMAL", no("Thinking level MINIMAL is not supported for this model."), "LOW"),
    ("gemini/new", {}, "32000", no("It has a maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive)"), ":8192"),
    ("bedrock/new", {}, "32000", no("The maximum tokens you requested exceeds the model limit of 10000. Try again with a maximum tokens value that is lower than 10000."), ":10000"),
    ("bedrock/claude-new", {}, "cachePoint", no("You invoked an unsupported model or your request did not allow prompt caching."), ""),
    ("openrouter/new", {}, "32000", no("The parameter max_tokens is not valid: expected a value <= 16384, but got 32000 instead. Request id: 20217", param="max_tokens"), ":16384,"),
    ("openrouter/new", {}, "32000", no("`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 1500 `inputs` tokens and 32000 `max_new_tokens`", 422), ":2048,"),
    ("openrouter/new", {}, "32000", no("`max_tokens` must be less than or equal to `8192`, which is less than the `context_window` for this model"), ":8192,"),
    ("openrouter/new", {}, "32000", no("max_tokens参数非法 [1,16384]"), ":16384,"),
    ("minimax/new", {}, "32000", no("invalid params, model[new] does not support max tokens > 16384 (2013)"), ":16384,"),
    ("groq/new", OFF, "reasoning_effort", no("`reasoning_effort` is not supported with this model"), ""),
    ("groq/new", HIGH, "reasoning_effort", no("property 'reasoning_effort' is unsupported", param="validation_error"), ""),
    ("groq/new", {}, "stream_options", as_json({"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}, 422), ""),
    ("bedrock/claude-new", {}, "cachePoint", no("Your request did not allow prompt caching.", 403), ""),
]  # fmt: skip


def dialect_twin(spec):
    vendor = spec.partition("/")[0]
    return "deepseek" if vendor in ("groq", "openrouter") else vendor


@pytest.mark.parametrize(("spec", "options", "refused", "refusal", "instead"), CASES)
async def test_a_refusal_is_mended_remembered_and_can_be_made_permanent(
    spec, options, refused, refusal, instead
):
    vendor, clock = Picky(dialect_twin(spec), (refused, refusal)), testing.FakeClock()
    events = testing.EventLog()
    async with testing.connect(transport=vendor, clock=clock, events=events) as client:
        attempts = [(await call(client, spec, **options)).attempts for _ in range(2)]
    assert (attempts, clock.sleeps) == ([2, 1], [])
    assert vendor.bodies[1] == vendor.bodies[2] and instead in vendor.bodies[1]

    (repair,) = [r for r in events.of(ww.Repaired)[-1].repairs if r.kind == "mended"]
    lines = repair.detail.partition(" set ")[2].replace(" and ", "\n")
    async with testing.connect(ww.Settings(**tomllib.loads(lines)), transport=vendor) as client:
        assert (await call(client, spec, **options)).attempts == 1
    assert vendor.bodies[3] == vendor.bodies[2]


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("maximum context length is 65536 tokens. However, you requested 32000 output tokens and your prompt has 33537 input tokens, for a total of 65537", 16384),
        ("input length and `max_tokens` exceed context limit: 55000 + 32000 > 65536", 10536),
        ("maximum context length is 16384 tokens. However, you requested 45000 tokens (13000 in the messages, 32000 in the completion)", 3384),
        ("max_tokens must be at most 9000 for this prompt", 9000),
    ],
)  # fmt: skip
async def test_the_room_that_one_prompt_leaves_limits_that_call_alone(words, limit):
    tape = Tape(no(words), Canned(stream_of("deepseek", "Hi")))
    async with testing.connect(transport=tape) as client:
        for _ in range(2):
            await call(client, "openrouter/new")
    assert [body["max_tokens"] for body in tape.bodies] == [32000, limit, 32000]


@pytest.mark.parametrize(
    ("words", "steps", "marked"),
    [
        ("messages.0.content.0.cache_control: not allowed here", "aab", "+-++"),
        ("cache_control is not supported", "aab", "+--+"),
        ("cache_control is not supported", "a.a", "+-+"),
    ],
)
async def test_a_refused_marker_ends_caching_no_further_than_its_evidence(words, steps, marked):
    tape, clock = Tape(no(words), Canned(stream_of("anthropic", "Hi"))), testing.FakeClock()
    async with testing.connect(transport=tape, clock=clock) as client:
        for step in steps:
            await (clock.sleep(301) if step == "." else call(client, "anthropic", session_id=step))
    assert "".join("+" if b"cache_control" in r.body else "-" for r in tape.requests) == marked


async def test_a_host_that_keeps_refusing_a_marked_message_is_spared_it():
    refusal = no("messages.0.content.0.cache_control: not allowed here")
    async with testing.connect(transport=Picky("anthropic", ("cache_control", refusal))) as client:
        assert [(await call(client, "anthropic")).attempts for _ in range(3)] == [2, 2, 1]


def refusing(*fields):
    return [(field, no(f"{field} is not supported")) for field in fields]


THREE = {
    "anthropic": ("temperature", "cache_control", "tool_choice"),
    "openai": ("temperature", "prompt_cache_key", "json_schema"),
    "deepseek": ("temperature", "stream_options", "tool_choice"),
    "gemini": ("temperature", "includeThoughts", "responseJsonSchema"),
    "bedrock": ("temperature", "toolChoice", "32000"),
}


@pytest.mark.parametrize("vendor", THREE)
async def test_an_unknown_model_that_refuses_three_choices_answers_the_first_call(vendor):
    limit = ("32000", no("maxTokens must be at most 8000"))
    picky = Picky(vendor, limit if vendor == "bedrock" else ("\0", None), *refusing(*THREE[vendor]))
    options = TYPED | {"temperature": 0.5, "session_id": "s"}
    options |= {"reasoning": "low"} if vendor == "gemini" else {}
    async with testing.connect(transport=picky) as client:
        assert [(await call(client, f"{vendor}/new", **options)).attempts for _ in "12"] == [4, 1]


@pytest.mark.parametrize(("limit", "sent"), [(8, [5, 1]), (4, [4, 4]), (1, [1, 1])])
async def test_mends_stay_within_max_attempts_and_only_success_teaches(limit, sent):
    picky = Picky("openai", *refusing("temperature", "prompt_cache_key", "json_schema", "summary"))
    options = TYPED | {"temperature": 0.5, "session_id": "s", "reasoning": "low"}
    settings = ww.Settings(
        max_attempts=limit, vendors={"openai": {"quirks": {"temperature": "always"}}}
    )
    endings = []
    async with testing.connect(settings, transport=picky) as client:
        for _ in sent:
            try:
                endings.append(await call(client, "openai/new", **options))
            except ww.InvalidRequestError as error:
                endings.append(error)
    assert [ending.attempts for ending in endings] == sent
    assert all(isinstance(ending, ww.Result) == (limit == 8) for ending in endings)


WARM = {"temperature": 0.5}


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"max_tokens": 20_000}, no("max_tokens must be at most 8192", param="max_tokens")),
        ({"extra_body": {"max_tokens": 20_000}}, no("max_tokens must be at most 8192")),
        (WARM | {"extra_body": {"temperature": 2}}, no("temperature is not supported")),
        ({"tools": [READ], "tool_choice": "required"}, no("tool_choice is not supported")),
        ({}, no("temperature is not supported")),
        (WARM, no("Something is wrong.")),
        (WARM, no("tools.0.function.parameters.properties.temperature: invalid type")),
        (WARM, no("Invalid schema for function 'weather': 'temperature' is not valid")),
        (WARM, no("The temperature is invalid", param="metadata")),
        (WARM, no("temperature is not supported", 401)),
        ({}, no("maximum context length is 128000 tokens. You requested 150000 (32000 in the completion)")),
        ({}, no("maximum context length is 16384 tokens. You requested 144946 tokens (112946 in the messages, 32000 in the completion)")),
        ({}, no("The input token count (2845475) exceeds the maximum number of tokens allowed (1048576).")),
        ({}, no("Request too large on tokens per min (TPM): Limit 30000, Requested 200000.", 429)),
        (HIGH, no("Your prompt was refused, and cannot be used: https://example.com/guides/reasoning")),
        (HIGH, no("logprobs are not supported with reasoning models.")),
        (HIGH, no("The following tools cannot be used with reasoning.effort 'xhigh'", param="tools")),
        (WARM | {"extra_body": {"top_p": 0.9}}, no("`temperature` and `top_p` cannot both be specified")),
        (TYPED, no("Tool choice is required, but model did not call a tool", code="tool_use_failed")),
        (TYPED, no("Generated JSON does not match the expected json_schema", code="json_validate_failed")),
    ],
)  # fmt: skip
async def test_what_is_the_callers_own_or_not_understood_is_left_alone(options, refusal):
    tape = Tape(refusal)
    async with testing.connect(transport=tape) as client:
        for _ in range(2):
            with pytest.raises(ww.ProviderError):
                await call(client, "openrouter/new", **options)
    assert len(tape.bodies) == 2 and tape.bodies[0] == tape.bodies[1]


async def test_a_mend_that_does_not_help_is_withdrawn():
    tape = Tape(
        no("temperature is not supported (request 7f3a)"),
        no("temperature is not supported (request 90c1)"),
    )
    async with testing.connect(transport=tape) as client:
        with pytest.raises(ww.InvalidRequestError):
            await call(client, "groq/new", **WARM)
        prepared = await client.provider("groq/new").prepare(ww.Request("Hi", **WARM))
    assert len(tape.requests) == 2 and b"temperature" in prepared.body and not prepared.repairs


async def test_a_host_may_ask_for_the_limits_other_name_and_then_for_a_lower_value():
    refusals = (
        ('"max_tokens"', no("Use max_completion_tokens, not max_tokens")),
        ("32000", no("max_completion_tokens must be at most 8000")),
    )
    async with testing.connect(transport=Picky("deepseek", *refusals)) as client:
        assert (await call(client, "openrouter/new")).attempts == 3


def thought(vendor, model, dialect, state):
    parts = [ww.Thinking("Hm.", state=state), "Done."]
    return [ww.Assistant(parts, provider=vendor, model=model, dialect=dialect), ww.User("More")]


@pytest.mark.parametrize(
    ("origin", "state", "refusal"),
    [
        (
            ("openai", "gpt-5.5", "openai-responses"),
            lambda name: {"type": "reasoning", "id": f"rs_{name}", "encrypted_content": name},
            no("It could not be verified.", code="invalid_encrypted_content"),
        ),
        (
            ("anthropic", "claude-sonnet-5", "anthropic-messages"),
            lambda name: {"signature": name},
            no("messages.1.content.0: Invalid `signature` in `thinking` block"),
        ),
        (
            ("anthropic", "claude-sonnet-5", "anthropic-messages"),
            lambda name: {"type": "redacted_thinking", "data": name},
            no("messages.1.content.0: Invalid `data` in `redacted_thinking` block"),
        ),
    ],
)
async def test_stale_reasoning_is_remembered_for_that_state_alone(origin, state, refusal):
    picky, spec = Picky(origin[0], ("FOREIGN", refusal)), "/".join(origin[:2])
    history = [ww.User("Hi"), *thought(*origin, state("FOREIGN"))]
    async with testing.connect(transport=picky) as client:
        first = await call(client, spec, messages=history)
        second = await call(client, spec, messages=history + thought(*origin, state("OURS")))
    assert (first.attempts, second.attempts) == (2, 1)
    assert "OURS" in picky.bodies[-1] and "Done." in picky.bodies[1]


async def test_a_recording_keeps_what_was_learnt(tmp_path):
    picky, path = Picky("openai", *refusing("prompt_cache_key")), tmp_path / "traffic.json"
    async with testing.connect(transport=picky, record=path) as client:
        live = [await call(client, "openai", session_id="s") for _ in range(2)]
    async with testing.connect(transport=(replay := ww.ReplayTransport(path))) as client:
        assert [await call(client, "openai", session_id="s") for _ in range(2)] == live
    assert replay.remaining == 0


CALLS = [ww.ToolCall(f"t{number}", "read", {}) for number in range(2)]
LOOP = [
    ww.User("Hi"),
    ww.Assistant(CALLS),
    *(ww.ToolResult(c.id, "x") for c in CALLS),
    ww.User([PNG]),
]


@pytest.mark.parametrize(
    ("vendor", "refusal", "path"),
    [
        ("anthropic", no("messages.3.content.0.image: too large"), "messages[4]"),
        ("anthropic", no("tools.0.custom.input_schema: invalid"), "tools[bash]"),
        ("openai", no("The image is invalid.", param="input[6].content[0]"), "messages[4]"),
        ("gemini", no("* GenerateContentRequest.tools[0].function_declarations[1].name: bad"), "tools[read]"),
        ("bedrock", no("Malformed input request: #/messages/2/content/2: bad"), "messages[4]"),
        ("anthropic", no("messages.99: no such message"), "messages.99"),
    ],
)  # fmt: skip
async def test_a_position_in_the_body_is_restated_in_the_callers_terms(vendor, refusal, path):
    async with testing.connect(transport=Tape(refusal)) as client:
        with pytest.raises(ww.InvalidRequestError) as caught:
            await call(client, vendor, messages=LOOP, system="Rules.", tools=[READ, BASH])
    assert path in caught.value.message
