"""What Claude checks in an image's first bytes: its type, and for a PNG or a GIF its size."""

import base64
import re
import struct

from warmwire.adapters.simulator.shapes import Json, reject

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_SIDES = {"image/png": struct.Struct(">16xII"), "image/gif": struct.Struct("<6xHH")}
_LONGEST_SIDE = 8000


def check_image(image: Json, where: str) -> None:
    source = image.get("source")
    if not isinstance(source, dict):
        return
    try:
        head = base64.b64decode(str(source.get("data"))[:32])
    except ValueError:
        return  # Tests often send a stand-in for an image, and nothing is known about that.
    actual = next((kind for kind, start in _SIGNATURES.items() if re.match(start, head)), "")
    where = f"{where}.image.source.base64"
    if actual and actual != source.get("media_type"):
        reject(f"{where}: Image does not match the provided media type {source.get('media_type')}")
    sides = _SIDES.get(actual)
    if sides and len(head) >= sides.size and max(sides.unpack_from(head)) > _LONGEST_SIDE:
        reject(
            f"{where}.data: At least one of the image dimensions exceed max allowed size: "
            f"{_LONGEST_SIDE} pixels"
        )
