"""Small pieces of JSON that every dialect writes the same way."""

import base64
import hashlib
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from warmwire.domain.history.messages import Document, Image, Part, Text

Json = dict[str, Any]

# For the formats that have no flag for a failed call.
ERROR_PREFIX = "Error: "
_LONGEST_SESSION_KEY = 64

to_json = msgspec.json.Encoder().encode


def given(**fields: Any) -> Json:
    """The fields that have a value, as vendors refuse nulls."""
    return {name: value for name, value in fields.items() if value is not None}


def only(body: Json, fields: Collection[str]) -> Json:
    """For counting endpoints, which refuse any field that they do not know."""
    return {name: value for name, value in body.items() if name in fields}


def session_key(session_id: str, *, verbatim: bool = True) -> str:
    """The id itself, or its digest if it is too long for vendors or may not go `verbatim`."""
    fits = verbatim and len(session_id) <= _LONGEST_SESSION_KEY
    return session_id if fits else hashlib.sha256(session_id.encode()).hexdigest()


def data_url(media: Image | Document) -> str:
    if isinstance(media, Image) and media.url:
        return media.url
    return f"data:{media.media_type};base64,{base64.b64encode(media.data).decode()}"


def joined_text(parts: Iterable[Part]) -> str:
    return "\n\n".join([part.text for part in parts if isinstance(part, Text)])


def arguments_text(args: Json) -> str:
    return to_json(args).decode()


def written_once(text: str) -> msgspec.Raw:
    """For a tool's result, the bulk of most requests: escaped once for fingerprint and body."""
    return msgspec.Raw(to_json(text))
