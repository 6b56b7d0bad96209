"""A conversation, in terms that belong to no vendor."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any
from urllib.parse import urlsplit

from warmwire.domain.history.tools import Tool, WebSearch, check_names_differ

# What a vendor attached to a part and wants back: signatures, encrypted reasoning, item ids.
State = dict[str, Any]

PDF = "application/pdf"


@dataclass(frozen=True, slots=True)
class Text:
    """A piece of text in a message."""

    text: str
    state: State | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Image:
    """A picture in a message: the bytes of a JPEG, PNG, GIF or WebP file, or else its `url`."""

    data: bytes = field(repr=False)
    media_type: str
    # A signed URL is a secret.
    url: str | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if self.url is not None and not re.fullmatch(r"(?i)https?://\S.*", self.url):
            raise ValueError("an Image's URL must start with http:// or https://")
        if self.url and self.data:
            raise ValueError("an Image has data or a URL, not both")
        if self.media_type or not self.url:
            _check_media(self, "image/(jpeg|png|gif|webp)", "JPEG, PNG, GIF or WebP")

    @classmethod
    def from_url(cls, url: str, media_type: str | None = None) -> "Image":
        """An image that the vendor fetches, as warmwire never does. Its `data` is empty.

        Gemini needs the `media_type`, which by default comes from the URL's ending. Bedrock, and
        Claude on Vertex, take no URLs.
        """
        ending = re.search(r"(?i)\.(jpe?g|png|gif|webp)$", urlsplit(url).path)
        return cls(b"", media_type or (f"image/{ending[1]}" if ending else ""), url=url)


@dataclass(frozen=True, slots=True)
class Document:
    """A PDF, or a text file, which is sent as text under its name.

    Text is UTF-8, unless the media type says otherwise: `text/csv; charset=windows-1252`.
    """

    data: bytes = field(repr=False)
    media_type: str = PDF
    name: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        stated = re.search(r""";\s*charset\s*=\s*["']?([^"';\s]+)""", str(self.media_type).lower())
        _check_media(self, "text/.+|application/(pdf|json|xml|yaml)", "a PDF, or text")
        if stated and stated[1] != "utf-8" and self.media_type != PDF:
            object.__setattr__(self, "media_type", f"{self.media_type}; charset={stated[1]}")


@dataclass(frozen=True, slots=True)
class Thinking:
    """What a model thought before it answered."""

    text: str
    state: State | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool. Answer it with a `ToolResult`."""

    id: str
    name: str
    args: dict[str, Any]
    state: State | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Opaque:
    """A part of a reply that only its vendor understands, such as a server-side tool run."""

    state: State


Part = Text | Image | Document | Thinking | ToolCall | Opaque
InputPart = Text | Image | Document


@dataclass(frozen=True, slots=True)
class User:
    """A message from the user: a string, or a list of strings, `Text`, `Image` and `Document`."""

    content: str | Sequence[str | InputPart]
    name: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _freeze_content(self, InputPart)


@dataclass(frozen=True, slots=True)
class Assistant:
    """A model's turn. Append `result.message` to a history just as it is.

    It records where it came from. Its parts keep that vendor's signatures in `state`, which go back
    to no other.
    """

    content: str | Sequence[str | Part]
    _: KW_ONLY
    provider: str | None = None
    model: str | None = None
    dialect: str | None = None
    name: str | None = None
    extras: State | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        _freeze_content(self, Part)


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What a tool gave, as the answer to the `ToolCall` with that id."""

    call_id: str
    content: str | Sequence[str | InputPart]
    is_error: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        _freeze_content(self, InputPart)


@dataclass(frozen=True, slots=True)
class System:
    """An instruction at this point of the history, such as the time or a change of mode.

    It leaves the system prompt, and so the cache, as it is. Those that open a history follow the
    system prompt's blocks.
    """

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"System text must be a string, not {type(self.text).__name__}")


@dataclass(frozen=True, slots=True)
class ToolChange:
    """A point in the history where tools arrive, or leave by name, with the cache kept.

    `Request.tools` stays the opening set. Adding a name again replaces its definition. An empty
    change at the start of a history says that tools will change, so that any one-off cost of that
    is paid on the first turn.
    """

    add: Sequence[Tool] = ()
    remove: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, kind in (("add", Tool), ("remove", str)):
            given = getattr(self, name)
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            items = tuple(given) if is_list else ()
            if not (is_list and all(isinstance(item, kind) for item in items)):
                raise TypeError(f"ToolChange {name} must be a list, each item a {kind.__name__}")
            object.__setattr__(self, name, items)
        check_names_differ(self.add)

    @classmethod
    def between(
        cls, old_tools: Iterable[Tool | WebSearch], new_tools: Iterable[Tool | WebSearch]
    ) -> "ToolChange | None":
        """The change that turns one set of tools into the other, or `None` if they are the same."""
        old, new = list(old_tools), list(new_tools)
        check_names_differ(new)
        before, after = ({tool.name: tool for tool in tools} for tools in (old, new))
        arrived = [after[name] for name in sorted(after) if before.get(name) != after[name]]
        left = [before[name] for name in sorted(before.keys() - after.keys())]
        if any(isinstance(tool, WebSearch) for tool in (*arrived, *left)):
            raise ValueError("a WebSearch cannot come or go in a ToolChange; set Request.tools")
        add = [tool for tool in arrived if isinstance(tool, Tool)]
        return cls(add, [tool.name for tool in left]) if add or left else None


@dataclass(frozen=True, slots=True)
class Summary:
    """A short account of a history's start, which is sent in place of the turns that it covers.

    Append it, and keep the history whole. It `covers` that many messages, or by default all that
    come before it. Their `System` and `ToolChange` messages are still sent. `ends_at` marks the
    last of them, so that a summary still covers the right ones if the history's start is trimmed.
    """

    text: str
    _: KW_ONLY
    covers: int | None = None
    ends_at: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.text, str) and self.text.strip()):
            raise ValueError("a Summary needs a text that is not blank")
        if self.covers is not None and not (type(self.covers) is int and self.covers >= 0):
            raise ValueError(f"covers must be a number of messages, not {self.covers!r}")


Message = User | Assistant | ToolResult | System | ToolChange | Summary


def parts_of(message: Message) -> Sequence[Part]:
    if isinstance(message, (System, ToolChange, Summary)):
        return () if isinstance(message, ToolChange) else (Text(message.text),)
    content = message.content
    # Construction has already turned the strings in a sequence into Text.
    return (Text(content),) if isinstance(content, str) else content  # type: ignore[return-value]


def speaker_label(name: str) -> str:
    """How a name is shown to a model, as most formats have no field for it."""
    return f"[{name}]"


def _freeze_content(message: User | Assistant | ToolResult, allowed: Any) -> None:
    content = message.content
    if isinstance(content, str):
        return
    owner = type(message).__name__
    if not isinstance(content, Sequence) or isinstance(content, bytes):
        raise TypeError(
            f"{owner} content must be a string or a list of parts, not {type(content).__name__}"
        )
    parts = tuple(Text(part) if isinstance(part, str) else part for part in content)
    for part in parts:
        if not isinstance(part, allowed):
            raise TypeError(f"{owner} content cannot hold a {type(part).__name__}")
    object.__setattr__(message, "content", parts)


def _check_media(media: Image | Document, pattern: str, described: str) -> None:
    """Vendors refuse other types, and one such part would make a whole history unsendable."""
    kind = type(media).__name__
    if not isinstance(media.data, bytes):
        raise TypeError(f"{kind} data must be the file's bytes, not {type(media.data).__name__}")
    media_type = str(media.media_type).partition(";")[0].strip().lower().replace("/jpg", "/jpeg")
    if not re.fullmatch(pattern, media_type):
        raise ValueError(f"{kind} must be {described}, not {media.media_type!r}")
    object.__setattr__(media, "media_type", media_type)
