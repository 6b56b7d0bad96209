"""A tool loop that prints what the cache did on each turn.

python examples/tool_loop.py anthropic/claude-sonnet-5
python examples/tool_loop.py llamacpp
"""

import asyncio
import sys

import warmwire as ww

SYSTEM = "You are a weather assistant. Look up the weather, then answer in one sentence."
WEATHER = {"Oslo": "-3 °C, snow", "Lima": "24 °C, cloud", "Pune": "29 °C, sun"}
GET_WEATHER = ww.Tool(
    "get_weather",
    "The weather in a city right now.",
    {"type": "object", "properties": {"city": {"enum": list(WEATHER)}}, "required": ["city"]},
)
# Each continuation of a paused turn is billed.
MOST_PAUSES = 5


def run_tool(call: ww.ToolCall) -> ww.ToolResult:
    report = WEATHER.get(str(call.args.get("city")))
    return ww.ToolResult(call.id, report or "Unknown city.", is_error=report is None)


async def take_turn(provider: ww.StreamingProvider, history: list[ww.Message]) -> ww.Result:
    """Adds the model's reply to the history. A paused turn is sent back as it is."""
    for _ in range(MOST_PAUSES + 1):
        request = ww.Request(
            history,
            system=SYSTEM,
            tools=[GET_WEATHER],
            tool_choice="required",  # Very small models do not call a tool unless they must.
            max_tokens=500,
            session_id="weather",
        )
        result = await provider.stream(request).collect()
        history.append(result.message)
        if result.stop_reason != "paused":
            break
    return result


async def report_weather(provider: ww.StreamingProvider) -> list[ww.Result]:
    history: list[ww.Message] = []
    results = []
    for city in WEATHER:
        history.append(ww.User(f"What is the weather in {city}?"))
        result = await take_turn(provider, history)
        answers = [run_tool(call) for call in result.tool_calls]
        history += answers
        results.append(result)
        print(f"{city}: {[answer.content for answer in answers]}. {result.cache}")
    return results


async def main(spec: str | None) -> None:
    async with ww.connect() as client:
        await report_weather(client.provider(spec))
        print(await client.sessions.summary("weather"))


if __name__ == "__main__":
    try:
        asyncio.run(main(sys.argv[1] if sys.argv[1:] else None))
    except (ww.ProviderError, ww.ConfigError) as error:
        sys.exit(str(error))
