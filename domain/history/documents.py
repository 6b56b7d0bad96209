"""Turns a text file into the text that a model is shown."""

import json

from warmwire.domain.history.messages import PDF, Document, Part, Text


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
