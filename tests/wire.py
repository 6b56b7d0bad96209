"""Encodes a request for a built-in vendor, with no client around it."""

import warmwire as ww
from warmwire.adapters.codec.ask import Ask
from warmwire.adapters.codec.dialects import DIALECTS
from warmwire.adapters.codec.request.encoding import encode
from warmwire.adapters.codec.target import model_for, split_spec, target_for
from warmwire.adapters.codec.vendors import VENDORS as RECORDS


def encoded(spec, messages="Hi", *, facts=None, fallback=False, **options):
    vendor_id, model = split_spec(spec)
    vendor = next(record for record in RECORDS if record.id == vendor_id)
    target = target_for(vendor, DIALECTS, model_for(vendor, model), facts)
    return encode(Ask(ww.Request(messages, **options), target, fallback=fallback))


def roles(body):
    turns = body.get("messages") or body.get("input") or body["contents"]
    return " ".join(turn.get("role") or turn["type"] for turn in turns)
