"""The shape of a Chat event that only extends the text, the thinking or one call's arguments.

A field typed `None` is one that the decoder acts on. An event that fills it does not fit this
shape, and is read in full.
"""

from typing import Literal

import msgspec

_Blank = Literal[""] | None


class _Function(msgspec.Struct, gc=False):
    arguments: str
    name: _Blank = None


class _Fragment(msgspec.Struct, gc=False):
    function: _Function
    index: int | None = None
    id: _Blank = None
    extra_content: None = None
    custom: None = None


class _Delta(msgspec.Struct, gc=False):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: tuple[_Fragment] | None = None
    reasoning_details: tuple[()] | None = None
    annotations: None = None
    function_call: None = None
    usage: None = None
    refusal: _Blank = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta
    index: Literal[0] = 0
    finish_reason: _Blank = None
    message: None = None
    usage: None = None
    error: None = None


class _Event(msgspec.Struct, gc=False):
    choices: tuple[_Choice]
    usage: None = None
    error: None = None
    base_resp: None = None
    code: None = None


parse_plain_delta = msgspec.json.Decoder(_Event).decode
