"""Gemini CLI's chats: one JSON document, or in later versions JSON Lines.

A call is a message with `tokens`. In JSON Lines a message is written again whenever it changes.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from cachetools import LRUCache

from warmwire.adapters.observe.logs.agent import Agent
from warmwire.adapters.observe.logs.call import (
    UNKNOWN,
    Clue,
    CountedCall,
    FindTarget,
    LogFormat,
    Skipped,
)
from warmwire.adapters.observe.logs.entries import (
    NO_COUNTS,
    UNNAMED_MODEL,
    Found,
    Tokens,
    branch_of,
    found_in,
    seconds_at,
)
from warmwire.adapters.observe.logs.streaming import (
    items_at,
    objects_by_line,
    value_at,
)
from warmwire.domain.usage import reconcile

_SIGNS = (("projectHash",), ("messages", "tokens", "thoughts"))
_REMEMBERED = 20_000
# A chat does not mark a compaction, but nothing else shrinks a prompt to this share of the last.
_COMPACTED_SHARE = 0.7


class _ChatTokens(msgspec.Struct):
    input: Tokens
    output: Tokens
    cached: Tokens | None = None
    thoughts: Tokens | None = None
    tool: Tokens | None = None


class _ChatToolCall(msgspec.Struct):
    timestamp: str | None = None


class _ChatMessage(msgspec.Struct, rename="camel"):
    timestamp: str
    id: str | None = None
    type: str | None = None
    model: str | None = None
    tokens: _ChatTokens | None = None
    tool_calls: list[_ChatToolCall] | None = None


class _GeminiChat:
    """A chat as it stands after each record. Its `path` tells whose it is."""

    def __init__(self, path: Path) -> None:
        self._path, self._session, self._project = path, str(path), ""
        self._model = UNNAMED_MODEL
        self._counted: LRUCache[str, bool] = LRUCache(_REMEMBERED)
        self._asked_at = 0.0
        self._last_input = self._rewinds = 0

    def take(self, record: Any) -> Found:
        match record:
            case {"$rewindTo": _}:
                self._rewinds, self._last_input = self._rewinds + 1, 0
            case {"$set": {"messages": list(messages)}}:
                yield from found_in(messages, self._take_message)
            case {"$set": _}:
                pass
            case {"sessionId": _}:
                self._open(record)
                if isinstance(messages := record.get("messages"), list):
                    yield from found_in(messages, self._take_message)
            case {"type": _} | {"tokens": _}:
                yield from self._take_message(record)
            case _:
                yield UNKNOWN

    def _open(self, header: dict[str, Any]) -> None:
        """A chat is in `PROJECT/chats/`, and a sub-agent's in `PROJECT/chats/SESSION/`."""
        chats = next((one for one in self._path.parents[:2] if one.name == "chats"), None)
        self._project = chats.parent.name if chats else str(header.get("projectHash") or "")
        self._session = str(header["sessionId"] or self._session)
        if header.get("kind") == "subagent":
            is_nested = chats and chats != self._path.parent
            parent = self._path.parent.name if is_nested else self._session
            self._session = f"{parent}/agent-{self._path.stem}"

    def _take_message(self, record: Any) -> Found:
        message = msgspec.convert(record, _ChatMessage, strict=False)
        written_at = seconds_at(message.timestamp)
        id = message.id or f"{self._session} {written_at}"
        if message.tokens and id not in self._counted:
            self._counted[id] = True
            self._model = message.model or self._model
            yield self._call(id, message.tokens, min(self._asked_at or written_at, written_at))
        # The next call follows the user's message or the last tool, whichever came later.
        ended = [seconds_at(tool.timestamp) for tool in message.tool_calls or () if tool.timestamp]
        if message.tokens or message.type == "user" or ended:
            self._asked_at = max(self._asked_at, written_at, *ended)

    def _call(self, id: str, tokens: _ChatTokens, sent_at: float) -> CountedCall | Skipped:
        if not tokens.input:
            return NO_COUNTS
        last_input, self._last_input = self._last_input, tokens.input
        return CountedCall(
            vendor="gemini",
            model=self._model,
            sent_at=sent_at,
            usage=reconcile(
                inclusive_input=tokens.input + (tokens.tool or 0),
                read=tokens.cached,
                output=tokens.output + (tokens.thoughts or 0),
                reasoning=tokens.thoughts,
            ),
            session_id=branch_of(self._session, self._rewinds),
            # A chat that is resumed in a later version is copied into JSON Lines.
            identity=f"{id} {tokens.input}",
            project=self._project,
            compacted=tokens.input < _COMPACTED_SHARE * last_input,
            ran_server_tools=bool(tokens.tool),
        )


def _recognises(clue: Clue) -> bool:
    return (
        ("projectHash" in clue and "sessionId" in clue)
        if isinstance(clue, dict)
        else clue in _SIGNS
    )


def _read(file: BinaryIO, name: str, _find: FindTarget) -> Found:
    chat = _GeminiChat(Path(name).absolute())
    first_line = next(objects_by_line(file), None)
    file.seek(0)
    records: Iterable[Any] = objects_by_line(file)
    if isinstance(first_line, Skipped):
        header = {key: value_at(key, file) for key in ("sessionId", "projectHash", "kind")}
        records = chain([header], items_at("messages", file))
    return found_in(records, chat.take)


def _folders(environment: Mapping[str, str], home: Path) -> list[Path]:
    return [Path(environment.get("GEMINI_CLI_HOME") or home, ".gemini", "tmp")]


def _sub_agents(chat: Path) -> list[Path]:
    """A chat's name ends with the start of its session's id, which names their folder."""
    start = chat.stem.rpartition("-")[2]
    if not (start and chat.name.startswith("session-")):
        return []
    return [one for one in chat.parent.iterdir() if one.name.startswith(start) and one.is_dir()]


_AGENT = Agent(
    name="Gemini CLI",
    folders=_folders,
    patterns=("chats/*.json", "chats/*.jsonl", "chats/*/*.json", "chats/*/*.jsonl"),
    advice={
        "pause": "After a long break, start afresh with /clear, or run /compress before you leave.",
        "switch": "Choose one model with /model at the start of a chat, and stay with it.",
        "summarise": "Run /compress at about {tokens} tokens, or lower model.compressionThreshold "
        "in settings.json to that share of the context window.",
    },
)
FORMAT = LogFormat(
    "Gemini CLI chat", _recognises, _read, is_by_line=False, agent=_AGENT, companions=_sub_agents
)
