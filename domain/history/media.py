"""What a file's own bytes say: a text file's text, and an image's type and size."""

import json

from warmwire.domain.history.messages import PDF, Document, Image, Part, Text

_OPENINGS = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
# The JPEG markers that start a frame, whose header holds the size.
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_FOURTEEN_BITS = 0x3FFF


def text_of(document: Document) -> str:
    """A text file's content, in the charset that its media type states, or else in UTF-8."""
    charset = document.media_type.partition("; charset=")[2] or "utf-8"
    try:
        return document.data.decode(charset).removeprefix("\ufeff")
    except (ValueError, LookupError):
        which = f"the document {document.name!r}" if document.name else "a document"
        raise ValueError(
            f"{which} cannot be read as {charset}; state its charset in the media type, "
            'as in "text/csv; charset=windows-1252"'
        ) from None


def as_shown(part: Part) -> Part:
    """A text file as its text, under its name if it has one. Any other part stays as it is."""
    if not isinstance(part, Document) or part.media_type == PDF:
        return part
    if not part.name:
        return Text(text_of(part))
    name = json.dumps(part.name, ensure_ascii=False)
    return Text(f"<document name={name}>\n{text_of(part)}\n</document>")


def true_type(image: Image) -> str:
    """The media type of the bytes, or the label if they are of no known type."""
    data = image.data
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return next((_OPENINGS[o] for o in _OPENINGS if data.startswith(o)), image.media_type)


def longest_side(image: Image) -> int:
    """In pixels, or 0 if the header does not say."""
    data = image.data
    if data[12:16] == b"IHDR":
        return max(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    if data.startswith((b"GIF87a", b"GIF89a")):
        return max(_little(data[6:8]), _little(data[8:10]))
    if data.startswith(b"\xff\xd8"):
        return _jpeg_side(data)
    return _webp_side(data) if data[8:12] == b"WEBP" else 0


def _jpeg_side(data: bytes) -> int:
    at = 2
    while at + 9 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAMES:
            return max(int.from_bytes(data[at + 5 : at + 7]), int.from_bytes(data[at + 7 : at + 9]))
        at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return 0


def _webp_side(data: bytes) -> int:
    kind = data[12:16]
    if kind == b"VP8X":
        return max(_little(data[24:27]), _little(data[27:30])) + 1
    if kind == b"VP8L":
        bits = _little(data[21:25])
        return max(bits & _FOURTEEN_BITS, bits >> 14 & _FOURTEEN_BITS) + 1
    if kind == b"VP8 ":
        return max(_little(data[26:28]) & _FOURTEEN_BITS, _little(data[28:30]) & _FOURTEEN_BITS)
    return 0


def _little(data: bytes) -> int:
    return int.from_bytes(data, "little")
