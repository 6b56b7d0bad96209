"""Reads replies in Bedrock's Converse format."""

from warmwire.adapters.codec.dialects.reply import Block, Kind, Reply
from warmwire.adapters.codec.dialects.shared.counts import find_counts, usage_of
from warmwire.adapters.codec.dialects.shared.fields import Json
from warmwire.adapters.codec.dialects.shared.fragments import Fragments
from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.usage import total


class ConverseDecoder:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._blocks: dict[int, Block] = {}
        self._fragments = Fragments(reply)
        reply.cut_calls_parse = True

    def body(self, body: Json) -> None:
        for index, content in enumerate(body["output"]["message"]["content"]):
            if "text" in content or "reasoningContent" in content:
                self._delta(index, content)
            elif cited := content.get("citationsContent"):
                for piece in cited.get("content") or ():
                    self._delta(index, piece)
                for citation in cited.get("citations") or ():
                    self._cite(citation)
            else:
                self._start(index, content)
        self._reply.envelope = body
        self._finish()

    def event(self, event: Json) -> None:
        envelope = self._reply.envelope
        if delta := event.get("contentBlockDelta"):
            self._delta(delta["contentBlockIndex"], delta["delta"])
        elif start := event.get("contentBlockStart"):
            if start["start"]:
                self._start(start["contentBlockIndex"], start["start"])
        elif "messageStop" in event:
            envelope |= event["messageStop"]
            self._reply.stop(envelope.get("stopReason"))
        elif "metadata" in event and "stopReason" in envelope:
            envelope |= event["metadata"]
            self._finish()

    def _start(self, index: int, content: Json) -> None:
        use = content.get("toolUse")
        if use and use.get("type") != "server_tool_use":
            block = self._fragments.add(index, None, use.get("toolUseId"), use.get("name"))
            block.args = use.get("input")
        else:
            block = self._reply.open("opaque", content)
        self._blocks[index] = block

    def _delta(self, index: int, delta: Json) -> None:
        reply = self._reply
        if "text" in delta:
            reply.add(self._block(index, "text"), delta["text"])
        elif "toolUse" in delta:
            arguments, started = delta["toolUse"].get("input"), self._blocks.get(index)
            if started and started.kind == "opaque":
                reply.add(started, arguments)
            else:
                self._fragments.add(index, arguments)
        elif reasoning := delta.get("reasoningContent"):
            reasoning = reasoning.get("reasoningText") or reasoning
            block = self._block(index, "thinking")
            reply.add(block, reasoning.get("text"))
            state = block.state = block.state or {}
            for name in reasoning.keys() & {"signature", "redactedContent"}:
                state[name] = state.get(name, "") + reasoning[name]
            if not state and not reply.quirks.signs_thinking:
                state["signature"] = ""
        elif citation := delta.get("citation"):
            self._cite(citation)
        elif "toolResult" in delta and (result := self._blocks[index].state):
            result["toolResult"].setdefault("content", []).extend(delta["toolResult"])

    def _cite(self, citation: Json) -> None:
        page = (citation.get("location") or {}).get("web") or {}
        quoted = "".join(piece.get("text") or "" for piece in citation.get("sourceContent") or ())
        self._reply.cite(page.get("url"), citation.get("title"), quoted)

    def _block(self, index: int, kind: Kind) -> Block:
        # Text and reasoning have no start event.
        if index not in self._blocks or self._blocks[index].kind != kind:
            self._blocks[index] = self._reply.open(kind)
        return self._blocks[index]

    def _finish(self) -> None:
        reply = self._reply
        usage = find_counts(reply.envelope)
        reply.usage = usage_of(usage, cache_apart=True)
        if details := usage.get("cacheDetails"):
            long = (detail.get("inputTokens") for detail in details if detail.get("ttl") == "1h")
            reply.long_writes = total(0, *long)
        reply.stop(reply.envelope.get("stopReason"))
        for block in reply.blocks:
            if block.kind == "opaque" and block.state and "toolUse" in block.state:
                block.state["toolUse"].setdefault("input", parse_json(block.text or "{}"))
        reply.finished = True
