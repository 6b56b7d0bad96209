"""Holds a history's images and documents to what one model takes."""

from collections.abc import Sequence

from warmwire.adapters.codec.target import Target
from warmwire.domain.errors import InvalidRequestError
from warmwire.domain.history.entries import Entry, Repair
from warmwire.domain.history.media import longest_side
from warmwire.domain.history.messages import Document, Image, Text
from warmwire.domain.models import ModelFacts

_MEDIA = (Image, Document)


def fit_media(
    entries: Sequence[Entry], target: Target, repairs: list[Repair], *, fallback: bool
) -> bool:
    """Refuse media that the model does not take, and say whether any image is left.

    For a fallback, a note stands in for such media if a reply has already dealt with it.
    """
    holders = [e for e in entries for part in e.parts if type(part) in _MEDIA]
    replies = (e.index for e in reversed(entries) if e.role == "assistant" and not e.is_filler)
    answered_before = next(replies, 0) if fallback else 0
    has_images = False
    for entry in {id(entry): entry for entry in holders}.values():
        parts, path = list(entry.parts), f"messages[{entry.index}]"
        for position, part in enumerate(parts):
            if not (isinstance(part, _MEDIA) and (objection := _objection(part, target))):
                has_images = has_images or isinstance(part, Image)
            elif entry.index < answered_before:
                kind = "an image" if isinstance(part, Image) else "a PDF"
                parts[position] = Text(f"(Here was {kind}, which cannot be shown to you.)")
                detail = f"a note stands in for {kind} that this fallback cannot take"
                repairs.append(Repair(kind="media", path=path, detail=detail))
            else:
                raise InvalidRequestError(f"{path} holds {objection}")
        entry.parts = parts
    return has_images


def _objection(media: Image | Document, target: Target) -> str | None:
    facts = target.facts or ModelFacts()
    if isinstance(media, Document):
        if not target.dialect.takes_pdfs(target.vendor):
            return f"a PDF, which {target.vendor.id} does not take over {target.dialect.name}"
        return _not_known_to_take("pdfs", target) if facts.supports_pdfs is False else None
    if not facts.supports_images:
        return _not_known_to_take("images", target)
    if media.url and (
        target.dialect.image_urls == "none" or not target.vendor.quirks.fetches_images
    ):
        where = f"{target.vendor.id} does not take over {target.dialect.name}"
        return f"an image's URL, which {where}; give the image's bytes"
    if media.url and target.dialect.image_urls == "typed" and not media.media_type:
        return (
            f"an image's URL with no media type, which {target.dialect.name} needs; "
            "give one to Image.from_url"
        )
    limit = target.vendor.quirks.max_image_side
    if limit and (side := longest_side(media)) > limit:
        return f"an image with a side of {side} pixels, and {target.model} takes at most {limit}"
    return None


def _not_known_to_take(media: str, target: Target) -> str:
    return (
        f"{media}, which {target.model} is not known to take. If it does, declare it in settings: "
        f'vendors.{target.vendor.id}.models."{target.model}".supports_{media} = true'
    )
