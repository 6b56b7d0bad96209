import json

from warmwire.adapters.codec.dialects.fields import Json, given
from warmwire.adapters.codec.dialects.gemini.encode import MINTED, SIGNATURE
from warmwire.adapters.codec.reply import Kind, Reply
from warmwire.domain.errors import (
    InvalidRequestError,
    MalformedResponseError,
    MalformedToolArgsError,
)
from warmwire.domain.result import StopReason
from warmwire.domain.usage import reconcile, total

_FILTERS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
_SUMMED = (
    "promptTokenCount",
    "toolUsePromptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
)
_STOPS: dict[str, StopReason] = {"STOP": "stop", "MAX_TOKENS": "max_tokens"}


class GeminiDecoder:
    """Each event is a whole response. No event closes the stream: a finish reason does."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._usage: Json = {}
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
            if reason := candidate.get("finishReason"):
                self._finish(reason, candidate.get("finishMessage") or reason)

    def _read_part(self, part: Json) -> None:
        reply = self._reply
        signed = {SIGNATURE: part[SIGNATURE]} if part.get(SIGNATURE) else {}
        if call := part.get("functionCall"):
            args = json.dumps({} if call.get("args") is None else call["args"], ensure_ascii=False)
            call_id = call.get("id") or reply.mint_id(call["name"], args, len(reply.blocks))
            state = signed if call.get("id") else signed | {MINTED: True}
            reply.add(reply.open("call", state, id=call_id, name=call["name"]), args)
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

    def _read_usage(self, latest: Json) -> None:
        # Counts are cumulative, and a later event may leave one out. But where its total is met
        # without the count, the vendor has withdrawn it.
        whole = total(*map(latest.get, _SUMMED)) == latest.get("totalTokenCount", -1)
        earlier = {k: v for k, v in self._usage.items() if not (whole and k in _SUMMED)}
        usage = self._usage = self._reply.envelope["usageMetadata"] = earlier | given(**latest)
        self._reply.usage = reconcile(
            inclusive_input=total(
                usage.get("promptTokenCount"), usage.get("toolUsePromptTokenCount")
            ),
            read=usage.get("cachedContentTokenCount"),
            output=total(usage.get("candidatesTokenCount"), usage.get("thoughtsTokenCount")),
            reasoning=usage.get("thoughtsTokenCount"),
        )

    def _finish(self, reason: str, message: str) -> None:
        reply = self._reply
        called = any(block.kind == "call" for block in reply.blocks)
        if reason == "MALFORMED_FUNCTION_CALL" or (reason == "UNEXPECTED_TOOL_CALL" and not called):
            raise MalformedToolArgsError(message)
        if reason.startswith("MALFORMED_"):
            raise MalformedResponseError(message)
        if reason == "MISSING_THOUGHT_SIGNATURE":
            raise InvalidRequestError(message)
        reply.stop_reason = (
            "refusal" if reason.endswith(_FILTERS) else _STOPS.get(reason, "unknown")
        )
        reply.finished = True
