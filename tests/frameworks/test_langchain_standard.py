"""LangChain's own tests for a chat model. Those for images and PDFs download files, so stay off."""

import pytest
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.unit_tests import ChatModelUnitTests

import warmwire as ww
from tests.frameworks.simulated import CLAUDE, GPT, blocking_client
from warmwire.integrations.langchain import ChatWarmwire
from warmwire.testing import SimulatedVendor

pytestmark = pytest.mark.filterwarnings("ignore:ChatWarmwire does not use")

JOKE = '{"setup": "Why?", "punchline": "Because."}'


def call(name, **args):
    return ww.ToolCall("call_1", name, args)


# The simulator says what it is told to, so these tests judge the way there and back.
REPLIES = {
    "test_tool_calling_with_no_arguments": [call("magic_function_no_args")] * 2,
    "test_tool_calling": [call("magic_function", input=3)] * 2,
    "test_bind_runnables_as_tools": [call("greeting_generator", answer_style="Pirate")],
    "test_agent_loop": [call("get_weather", location="San Francisco")],
    "test_structured_output": [JOKE] * 4,
    "test_json_mode": [JOKE] * 4,
    "test_unicode": [
        call("unicode_customer", customer_name=name, description="A company")
        for name in ("你好啊集团", "こんにちは株式会社")
    ],
}


class TestUnit(ChatModelUnitTests):
    chat_model_class = ChatWarmwire

    @property
    def chat_model_params(self):
        return {"model": CLAUDE}


class TestOnClaude(ChatModelIntegrationTests):
    chat_model_class = ChatWarmwire
    spec, model_override_value = CLAUDE, "claude-haiku-4-5"
    supports_anthropic_inputs = supports_json_mode = True

    @pytest.fixture(autouse=True)
    def _connect(self, request):
        replies = next((REPLIES[n] for n in REPLIES if request.node.name.startswith(n)), ())
        with blocking_client(SimulatedVendor(replies)) as self.client:
            yield

    @property
    def chat_model_params(self):
        return {"model": self.spec, "client": self.client}


class TestOnGpt(TestOnClaude):
    spec, model_override_value = GPT, "gpt-5.4"
