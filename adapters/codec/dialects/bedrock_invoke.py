"""Claude through Bedrock's InvokeModel: the Messages format, with its events in AWS's frames."""

import base64
from collections.abc import Iterator
from dataclasses import replace

from warmwire.adapters.codec.dialects import anthropic_messages
from warmwire.adapters.codec.dialects.bedrock_converse.frames import FrameSplitter
from warmwire.adapters.codec.limits import parse_json


class _ChunkSplitter(FrameSplitter):
    def feed(self, data: bytes) -> Iterator[bytes]:
        for frame in super().feed(data):
            chunk = parse_json(frame).get("chunk")
            yield base64.b64decode(chunk["bytes"]) if chunk else frame


DIALECT = replace(
    anthropic_messages.DIALECT,
    splitter=_ChunkSplitter,
    path_end=None,
    model_in_path="/model/(.*claude.*)/invoke(?:-with-response-stream)?",
)
