"""The parts of a history that Chat Completions and Responses write nearly alike."""

from warmwire.adapters.codec.dialects import Json
from warmwire.adapters.codec.foreign.histories.values import (
    NoEquivalent,
    check_fields,
    from_base64,
    remote,
    string,
    text_in,
)
from warmwire.adapters.codec.limits import parse_json
from warmwire.domain.errors import ProviderError
from warmwire.domain.history.messages import Document, Image, InputPart, System, Text


def input_part(block: Json) -> InputPart:
    kind = block["type"]
    if kind in ("text", "input_text"):
        return text_in(block)
    if kind in ("image_url", "file"):
        check_fields(block, kind)
        fields = block[kind] if isinstance(block[kind], dict) else {"url": block[kind]}
        return _image(fields, "url") if kind == "image_url" else _document(fields)
    if kind == "input_image":
        return _image(block, "image_url")
    if kind == "input_file":
        return _document(block)
    raise NoEquivalent(f"a {kind!r} part")


def instructions(blocks: list[Json]) -> list[System]:
    parts = [input_part(block) for block in blocks]
    if not all(isinstance(part, Text) for part in parts):
        raise NoEquivalent("a file in a system message")
    return [System(part.text) for part in parts if isinstance(part, Text)]


def arguments_of(call: Json) -> Json:
    given = call.get("arguments") or {}
    try:
        arguments = parse_json(given) if isinstance(given, str) else given
    except (ValueError, ProviderError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ValueError(f"the arguments of the call to {call['name']!r} are not a JSON object")
    return arguments


def _image(fields: Json, name: str) -> Image:
    if not fields.get(name):
        raise remote("the image", "an id")
    # `format` is LiteLLM's word for the media type.
    check_fields(fields, name, "format", *(["detail"] if fields.get("detail") == "auto" else []))
    url = string(fields, name)
    if url.startswith("data:"):
        return Image(*_data_url(url))
    return Image.from_url(url, fields.get("format"))


def _document(fields: Json) -> Document:
    if not fields.get("file_data") or string(fields, "file_data").startswith(("http:", "https:")):
        raise remote("the file")
    check_fields(fields, "file_data", "filename")
    data, name = fields["file_data"], fields.get("filename")
    if data.startswith("data:"):
        return Document(*_data_url(data), name=name)
    return Document(from_base64(data), name=name)


def _data_url(url: str) -> tuple[bytes, str]:
    head, _, data = url.removeprefix("data:").partition(",")
    if not head.endswith(";base64"):
        raise ValueError("a data URL must be in base64")
    return from_base64(data), head.removesuffix(";base64")
