"""A plain loop on `litellm.completion`."""

import copy
from typing import Any

import litellm

from benchmarks.cost.peers.jobs import KEY, jobs
from benchmarks.cost.workloads import MAX_TOKENS, MODEL, Conversation, Tool


def converse(url: str, options: dict[str, Any], conversation: Conversation) -> None:
    litellm.enable_anthropic_prompt_caching = "ttl" in options
    litellm.anthropic_prompt_caching_ttl = options.pop("ttl", None)
    history: list[Any] = []
    for turn in conversation.turns:
        if turn.compacted:
            history = []
        if turn.prompt:
            history.append({"role": "user", "content": turn.prompt})
        reply = litellm.completion(
            model=f"anthropic/{MODEL}",
            api_base=url,
            api_key=KEY,
            max_tokens=MAX_TOKENS,
            messages=[{"role": "system", "content": conversation.system}, *history],
            tools=[_declared(tool) for tool in turn.tools],
            **copy.deepcopy(options),
        )
        history.append(reply.choices[0].message.model_dump(exclude_none=True))
        history += [{"role": "tool", "tool_call_id": c.id, "content": c.result} for c in turn.calls]


def _declared(tool: Tool) -> dict[str, Any]:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
    return {"type": "function", "function": function}


if __name__ == "__main__":
    for job in jobs():
        converse(*job)
