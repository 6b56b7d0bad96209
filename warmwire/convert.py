"""Histories in the role/content form of other libraries, turned into messages and back.

Whatever has no equivalent on the other side raises a `ValueError` that names its index.
"""

from collections.abc import Iterable
from typing import Any

from warmwire.adapters.codec.foreign import anthropic, openai
from warmwire.domain.history.messages import Message

__all__ = ["from_anthropic", "from_openai", "to_anthropic", "to_openai"]


def from_openai(dicts: Iterable[Any], *, model: str | None = None) -> list[Message]:
    """The messages in a Chat Completions, Responses or LiteLLM history, of dicts or objects.

    `model` is the one that wrote the replies, and lets their thinking go back to it. Unless it is
    OpenAI's, give a spec such as `anthropic/claude-sonnet-5`.

    System and developer messages become `System`. Cache markers and item ids are left behind.
    """
    return openai.read_history(dicts, *_origin(model, "openai"))


def from_anthropic(dicts: Iterable[Any], *, model: str | None = None) -> list[Message]:
    """The messages in a Messages history, of dicts or the SDK's objects.

    `model` is the one that wrote the replies, and lets their signed thinking go back to Anthropic.
    For Claude at another host, give a spec such as `vertex/claude-sonnet-5`.
    """
    return anthropic.read_history(dicts, *_origin(model, "anthropic"))


def to_openai(messages: Iterable[Message], *, drop_foreign: bool = False) -> list[dict[str, Any]]:
    """The messages as a Chat Completions history, in plain JSON values.

    `drop_foreign` leaves out the thinking and server-side tool runs that Chat cannot hold.

    A failed result starts with `Error: `. A `ToolChange`, or a file in a result, is refused.

    A `Summary` goes out as in `to_anthropic`.
    """
    return openai.write_history(messages, drop_foreign=drop_foreign)


def to_anthropic(
    messages: Iterable[Message], *, drop_foreign: bool = False
) -> list[dict[str, Any]]:
    """The messages as a Messages history, in plain JSON values.

    `drop_foreign` leaves out the thinking and server-side tool runs that came from another format.

    An opening `System` stays in the list, so move it to the `system` argument yourself.

    A `Summary` goes out in place of the turns that it covers; only `dump_messages` keeps those.
    """
    return anthropic.write_history(messages, drop_foreign=drop_foreign)


def _origin(model: str | None, usual_vendor: str) -> tuple[str, str | None]:
    vendor, slash, name = (model or "").partition("/")
    return (vendor, name) if slash else (usual_vendor, model)
