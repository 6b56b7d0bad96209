"""The values that the stored samples hold."""

from dataclasses import replace

import warmwire as ww

ORIGIN = {"provider": "anthropic", "model": "claude-sonnet-5", "dialect": "anthropic-messages"}
HISTORY = [
    ww.User(["Look at é😀", ww.Image(b"\x89PNG", "image/png"), ww.Document(b"%PDF", name="a.pdf")]),
    ww.Assistant(
        [
            ww.Thinking("Hm.", state={"signature": "c2ln"}),
            ww.Opaque({"type": "novel"}),
            "Reading.",
            ww.ToolCall("t1", "read", {"z": 1.5, "a": [None]}),
            ww.ToolCall("t|2", "bash", {}),
        ],
        **ORIGIN,
    ),
    ww.ToolResult("t1", "No such file", is_error=True),
    ww.User("Go on."),
]
TOOLS = [
    ww.Tool("read", "Read a file.", {"type": "object", "properties": {"z": {"type": "number"}}}),
    ww.Tool("bash", "Run a command.", {"type": "object", "properties": {}}),
]
CHANGES = [
    ww.ToolChange(),
    *HISTORY,
    ww.System("It is noon."),
    ww.ToolChange(
        add=[ww.Tool("notes.list", "List the notes.", {"type": "object"})], remove=["bash"]
    ),
]
EVERYTHING = ww.Request(
    HISTORY, system=["One.", ww.SystemBlock("Two.")], tools=TOOLS, reasoning="high", session_id="s"
)
CACHED = ww.Request(
    "Hi", model="claude-sonnet-5", system="Rules. " * 600, tools=TOOLS, session_id="s"
)
CHANGING = ww.Request(CHANGES, system="One.", tools=TOOLS, session_id="s")
SUMMARISED = [
    *CHANGES,
    ww.User(["See this.", ww.Image.from_url("https://example.com/a.png")], name="Ann"),
    ww.Assistant("Seen.", name="Bot", extras={"provider_specific_fields": {"a": 1}}),
    ww.ToolChange(add=[ww.Tool("exact", "Be exact.", {"type": "object"}, strict=True)]),
    ww.User("And now?"),
    ww.Summary("A file was missing.", covers=4, ends_at="t1"),
]
WITH_OPTIONS = ww.Request(
    SUMMARISED,
    tools=TOOLS,
    stop="END",
    seed=7,
    parallel_tool_calls=False,
    tier="flex",
    session_id="s",
)
SEARCHING = replace(CHANGING, tools=[*TOOLS, ww.WebSearch(max_uses=2)])

CHANGING_SPECS = [
    "anthropic",
    "anthropic/claude-opus-5-5",
    "openai",
    "deepseek",
    "gemini",
    "bedrock",
]
SPECS = [
    "anthropic",
    "anthropic/claude-haiku-4-5",
    "minimax",
    "zai",
    "openai",
    "openai/gpt-5.6",
    "deepseek",
    "gemini",
    "openrouter",
    "alibaba",
    "bedrock",
    "mistral",
]


class SeesEverything:
    async def model(self, vendor, model):
        return ww.ModelFacts(supports_images=True)
