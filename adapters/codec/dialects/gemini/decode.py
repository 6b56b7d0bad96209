"""Reads replies in Gemini's format."""

import json

from warmwire.adapters.codec.dialects.gemini.encode import MINTED, SIGNATURE
from warmwire.adapters.codec.dialects.reply import Kind, Reply
from warmwire.adapters.codec.dialects.shared.counts import find_counts, usage_of
from warmwire.adapters.codec.dialects.shared.fields import Json
from warmwire.domain.errors import MalformedToolArgsError
from warmwire.domain.usage import count, total, updated_counts

_SUMMED = (
    "promptTokenCount",
    "toolUsePromptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
)


class GeminiDecoder:
    """Each event is a whole response. No event closes the stream: a finish reason does."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._usage: Json = {}
        self._grounding: Json = {}
        reply.ends_at_close = True

    def body(self, body: Json) -> None:
        self.event(body)
        if not (self._reply.finished or self._reply.blocks):
            raise ValueError("it has no candidate")

    def event(self, event: Json) -> None:
        reply = self._reply
        reply.envelope |= event
        if (usage := event.get("usageMetadata")) and usage != self._usage:
            self._read_usage(usage)
        if (event.get("promptFeedback") or {}).get("blockReason"):
            reply.stop_reason, reply.finished = "refusal", True
        for candidate in (event.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._read_part(part)
            if grounding := candidate.get("groundingMetadata"):
                self._read_grounding(grounding)
            if reason := candidate.get("finishReason"):
                self._finish(reason, candidate.get("finishMessage"))
        if reply.finished and not usage and (counts := find_counts(event)):
            self._read_usage(counts)

    def _read_part(self, part: Json) -> None:
        reply = self._reply
        signed = {SIGNATURE: part[SIGNATURE]} if part.get(SIGNATURE) else {}
        if call := part.get("functionCall"):
            args = json.dumps({} if call.get("args") is None else call["args"], ensure_ascii=False)
            name = call.get("name") or ""
            call_id = call.get("id") or reply.mint_id(name, args, len(reply.blocks))
            state = signed if call.get("id") else signed | {MINTED: True}
            reply.add(reply.open("call", state, id=call_id, name=name), args)
        elif "text" in part or part.keys() <= {SIGNATURE, "thought"}:
            kind: Kind = "thinking" if part.get("thought") else "text"
            last = reply.blocks[-1] if reply.blocks else None
            # A signature goes back on the part it came on, so a signed part joins no other.
            if last and last.kind == kind and not signed and SIGNATURE not in (last.state or ()):
                reply.add(last, part.get("text"))
            elif signed or part.get("text"):
                state = signed or ({"thought": True} if kind == "thinking" else {})
                reply.add(reply.open(kind, state), part.get("text"))
        else:
            reply.open("opaque", part)

    def _read_grounding(self, latest: Json) -> None:
        reply, grounding = self._reply, self._grounding
        # Each field is whole, and stands for the entire reply.
        grounding |= {name: value for name, value in latest.items() if value}
        reply.searches = len(set(filter(None, grounding.get("webSearchQueries") or ())))
        pages = dict(
            enumerate(chunk.get("web") for chunk in grounding.get("groundingChunks") or ())
        )
        supports = grounding.get("groundingSupports") or [{"groundingChunkIndices": pages}]
        reply.citations.clear()
        for support in supports:
            text = (support.get("segment") or {}).get("text")
            for page in filter(None, map(pages.get, support.get("groundingChunkIndices") or ())):
                reply.cite(page.get("uri"), page.get("title"), text)

    def _read_usage(self, latest: Json) -> None:
        # Counts are cumulative, and a later event may leave one out. But where its total is met
        # without the count, the vendor has withdrawn it.
        whole = total(*map(latest.get, _SUMMED)) == (count(latest.get("totalTokenCount")) or -1)
        earlier = {k: v for k, v in self._usage.items() if not (whole and k in _SUMMED)}
        usage = self._usage = self._reply.envelope["usageMetadata"] = updated_counts(
            earlier, latest
        )
        self._reply.usage = usage_of(usage)

    def _finish(self, reason: str, explanation: str | None) -> None:
        reply = self._reply
        reply.stop(reason, explanation)
        if reason == "UNEXPECTED_TOOL_CALL" and not any(b.kind == "call" for b in reply.blocks):
            reply.failure = MalformedToolArgsError(explanation or reason, code=reason)
        if isinstance(reply.failure, MalformedToolArgsError):
            # The call itself is withheld, but the explanation quotes it.
            reply.failure.text = explanation or ""
        reply.finished = True
