"""A Messages request as a prompt, in the order it is cached: tools, system, messages."""

import msgspec

from warmwire.adapters.simulator import checks
from warmwire.adapters.simulator.messages.images import check_image
from warmwire.adapters.simulator.messages.settings import MessagesBody, ToolChoice, check_settings
from warmwire.adapters.simulator.messages.signatures import ConversationHash, sign
from warmwire.adapters.simulator.messages.tools import MessagesTools
from warmwire.adapters.simulator.messages.turns import check_turns
from warmwire.adapters.simulator.models import Endpoint, Model
from warmwire.adapters.simulator.prompt import Caching, Prompt, PromptBlock, seal
from warmwire.adapters.simulator.shapes import Json, need, parts, reject

_UNMARKABLE = ("thinking", "redacted_thinking", "settings")


def read(raw: bytes, endpoint: Endpoint) -> Prompt:
    body = msgspec.json.decode(raw, type=MessagesBody)
    model = endpoint.model(body.model)
    check_settings(body, model, endpoint.headers)
    check_turns(body.messages, model, endpoint.betas)
    toolbox = MessagesTools(model, endpoint.betas)
    sections = _Reader(body, model, toolbox).read_all()
    tools = toolbox.offered
    choice = body.tool_choice or ToolChoice()
    return Prompt(
        model,
        [block for section in sections.values() for block in section],
        Caching("markers", model.cache_minimum, joins_runs=True),
        stream=bool(body.stream),
        limit=body.max_tokens,
        tools=tools,
        forced_tool=checks.forced_tool(choice.name, body.forces_tool, tools, model),
        stop_sequences=[*filter(None, body.stop_sequences or ())],
        one_call_at_a_time=bool(choice.disable_parallel_tool_use),
        tier="standard",
        compared_with=body.diagnostics.previous_message_id if body.diagnostics else None,
        # Only a request that asks for diagnostics is remembered.
        sections={"model_changed": [PromptBlock.settings(model.name, body.speed)], **sections}
        if body.diagnostics
        else {},
    )


class _Reader:
    def __init__(self, body: MessagesBody, model: Model, tools: MessagesTools) -> None:
        self.blocks: list[PromptBlock] = []
        self._body = body
        self._model = model
        self._tools = tools
        self._markers: list[int] = []
        self._has_images = False
        self._conversation = ""

    def read_all(self) -> dict[str, list[PromptBlock]]:
        """The prompt's sections, each under the word that diagnostics have for a change in it."""
        body = self._body
        self._declare_tools()
        first_system = len(self.blocks)
        self.blocks.append(PromptBlock.settings(body.speed or "standard"))
        for number, part in enumerate(parts(body.system, "system")):
            self._part("prompt", part, f"system.{number}")
        first_message = len(self.blocks)
        self._messages()
        last = next((b for b in reversed(self.blocks) if b.kind not in _UNMARKABLE), None)
        if last:
            self._mark(last, {"cache_control": body.cache_control}, "body")
        checks.check_markers(self._markers)
        settings = PromptBlock.settings(
            body.tool_choice or ToolChoice(),
            body.thinking and (body.thinking.type, body.thinking.budget_tokens),
            body.output_config and body.output_config.effort,
            self._has_images,
        )
        return {
            "tools_changed": [self._tools.preamble, *self.blocks[:first_system]],
            "system_changed": self.blocks[first_system:first_message],
            "unavailable": [settings],
            "messages_changed": self.blocks[first_message:],
        }

    def _declare_tools(self) -> None:
        for index, tool in enumerate(self._body.tools or ()):
            if block := self._tools.declare(tool, f"tools.{index}"):
                self.blocks.append(block)
                self._mark(block, tool, f"tools.{index}")
        self._tools.check_declared()

    def _messages(self) -> None:
        messages = self._body.messages
        conversation, hashed, role = ConversationHash(), 0, ""
        for index, message in enumerate(messages):
            if self._model.binds_thinking and message.role != role:
                conversation.extend(self.blocks[hashed:])
                self._conversation, hashed = conversation.name, len(self.blocks)
            role = message.role
            ends_in_prefill = role == "assistant" and index == len(messages) - 1
            if not (message.content or ends_in_prefill or message.only_sets_effort):
                reject(f"messages.{index}: all messages must have non-empty content")
            start = len(self.blocks)
            for number, part in enumerate(parts(message.content, "content")):
                self._part(role, part, f"messages.{index}.content.{number}")
            if role == "system" and self._model.ignores_system_messages:
                del self.blocks[start:]

    def _part(self, role: str, part: Json, where: str) -> None:
        kind = need(part, "type", str, where)
        if kind in _UNMARKABLE and part.get("cache_control") is not None:
            reject(f"{where}.{kind}.cache_control: Extra inputs are not permitted")
        if kind == "text":
            text = need(part, "text", str, where)
            if not text.strip():
                reject(f"{where}: text content blocks must contain non-whitespace text")
            self.blocks.append(PromptBlock.of(kind, role, text))
        elif kind == "thinking":
            self._thinking(part, where)
        elif kind == "tool_use":
            label = part.get("id"), checks.identifier(part, "name", where)
            arguments = msgspec.json.encode(need(part, "input", dict, where))
            self.blocks.append(PromptBlock.of(kind, label, arguments.decode()))
        elif kind == "tool_result":
            self._result(part, where)
        elif kind == "tool_reference":
            self.blocks.append(self._tools.reveal(need(part, "tool_name", str, where), where))
        elif kind in ("tool_addition", "tool_removal"):
            if role != "system":
                reject(f"{where}: `{kind}` blocks can only be in `system` messages")
            self.blocks.append(self._tools.change(part, where))
        else:
            self._has_images |= kind == "image"
            if kind == "image" and self._model.family == "claude":
                check_image(part, where)
            self.blocks.append(PromptBlock.from_json(kind, role, part))
            if kind == "tool_search_tool_result":
                self.blocks += self._tools.found_by_search(part, where)
        self._mark(self.blocks[-1], part, where)

    def _thinking(self, part: Json, where: str) -> None:
        text, signature = need(part, "thinking", str, where), need(part, "signature", str, where)
        if not signature.startswith(seal(text, self._model)):
            reject(f"{where}: Invalid `signature` in `thinking` block")
        expected = sign(text, self._conversation, self._model)
        if not self._model.binds_thinking or signature == expected:
            self.blocks.append(PromptBlock.of("thinking", signature, text))
        elif not self._body.drops_unbound_thinking:
            reject(f"{where}: this `thinking` block is bound to a different conversation")

    def _result(self, result: Json, where: str) -> None:
        failed = bool(result.get("is_error"))
        start = len(self.blocks)
        self.blocks.append(PromptBlock.of("tool_result", failed, str(result.get("tool_use_id"))))
        content = result.get("content")
        if isinstance(content, str) and content:
            # Unlike a text block, a plain string may be blank.
            self.blocks.append(PromptBlock.of("text", "tool", content))
        else:
            for number, part in enumerate(parts(content, f"{where}.content")):
                if failed and part.get("type") != "text":
                    reject(f"{where}: all content must be type `text` if `is_error` is true")
                self._part("tool", part, f"{where}.content.{number}")
        for block in self.blocks[start:]:
            block.kind = "tool_result"

    def _mark(self, block: PromptBlock, owner: Json, where: str) -> None:
        if lifetime := checks.marker_on(owner, self._model, where):
            block.marker = block.marker or lifetime
            self._markers.append(lifetime)
