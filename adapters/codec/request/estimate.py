"""A request's size in tokens, without asking the vendor.

What the vendor has already counted in this session is taken from that count. Only the rest is
guessed, from its length.
"""

import re
from collections.abc import Iterable, Sequence

from warmwire.domain.cache.fingerprint import Segment
from warmwire.domain.cache.state import Baseline

# Between prose, which takes about 4, and code or JSON, which take about 3.
_BYTES_PER_TOKEN = 3.5
_TOKENS_PER_IMAGE = 1500
_TOKENS_PER_PDF_PAGE = 2000
_BYTES_PER_PDF_PAGE = 50_000
# Base64, told by how the file's first bytes come out in it. Its length says little of its tokens.
_MEDIA = re.compile(rb'[",](?:(JVBER)|iVBOR|/9j/|R0lGOD|UklGR)[A-Za-z0-9+/]*=*"')
# With less than this share of the last request kept, its count says little about this one.
_TELLING_SHARE = 0.05


def estimated_input_tokens(segments: Sequence[Segment], baseline: Baseline | None) -> int:
    """The last call's count, for as much of it as is sent again, plus a guess at what is new."""
    if not (baseline and baseline.input_tokens):
        return _guess(segments)
    last = baseline.fingerprint
    head = last.tools | last.system | last.settings
    old_messages = set(last.messages)
    kept: list[Segment] = []
    new: list[Segment] = []
    position = 0
    for segment in segments:
        if segment.section == "messages":
            # A message that repeats an earlier one is new all the same.
            known = position < len(last.messages) and segment.digest in old_messages
            position += 1
        else:
            known = head.get(segment.path) == segment.digest
        (kept if known else new).append(segment)
    kept_bytes = sum(len(segment.data) for segment in kept)
    if not last.size or kept_bytes >= last.size:
        return baseline.input_tokens + _guess(new)
    if (
        any(_MEDIA.search(segment.data) for segment in kept)
        or kept_bytes < last.size * _TELLING_SHARE
    ):
        return _guess(segments)  # Its share of the bytes is no guide to its tokens.
    return baseline.input_tokens * kept_bytes // last.size + _guess(new)


def _guess(segments: Iterable[Segment]) -> int:
    text_bytes = media_tokens = 0
    for segment in segments:
        text_bytes += len(segment.data)
        for media in _MEDIA.finditer(segment.data):
            text_bytes -= (size := media.end() - media.start())
            pages = size // _BYTES_PER_PDF_PAGE + 1
            media_tokens += pages * _TOKENS_PER_PDF_PAGE if media[1] else _TOKENS_PER_IMAGE
    return round(text_bytes / _BYTES_PER_TOKEN) + media_tokens
