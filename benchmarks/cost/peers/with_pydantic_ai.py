"""pydantic-ai's `Agent`. Its direct API would leave out how the agent protects the cache."""

import asyncio
from typing import Any

from pydantic_ai import Agent, FunctionToolset, RunContext, Tool, UsageLimits
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from benchmarks.cost.peers.jobs import KEY, jobs
from benchmarks.cost.workloads import MAX_TOKENS, MODEL, Conversation

_UNLIMITED = UsageLimits(request_limit=None)


async def converse(url: str, options: dict[str, Any], conversation: Conversation) -> None:
    turns = conversation.turns
    results = {call.id: call.result for turn in turns for call in turn.calls}
    settings: Any = {"max_tokens": MAX_TOKENS, **options}
    agent = Agent(
        AnthropicModel(MODEL, provider=AnthropicProvider(api_key=KEY, base_url=url)),
        deps_type=int,  # The index of the run's first turn.
        instructions=conversation.system,
        model_settings=settings,
    )

    async def run_tool(context: RunContext[int], query: str) -> str:
        return results[str(context.tool_call_id)]

    @agent.toolset
    def offered(context: RunContext[int]) -> FunctionToolset[int]:
        turn = turns[context.deps + max(context.run_step - 1, 0)]
        tools: list[Any] = [
            Tool.from_schema(run_tool, tool.name, tool.description, tool.schema, takes_ctx=True)
            for tool in turn.tools
        ]
        return FunctionToolset(tools)

    history: list[ModelMessage] = []
    async with agent:
        for index, turn in enumerate(turns):
            if turn.prompt:
                kept = [] if turn.compacted else history
                run = await agent.run(
                    turn.prompt, message_history=kept, deps=index, usage_limits=_UNLIMITED
                )
                history = run.all_messages()


if __name__ == "__main__":
    for job in jobs():
        asyncio.run(converse(*job))
