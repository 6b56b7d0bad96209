"""VCR's cassettes and Polly.JS's HAR files, in each way that they keep a body."""

import base64
import gzip
import json
from email.utils import formatdate

import brotli
import pytest
import yaml

import warmwire as ww
from tests.logs import START, URL, exchange, har_entry, report, save_har, shown, verdicts

LINES = [exchange(0, 1, 0, 5000), exchange(9, 3, 5000, 50), exchange(900, 5, 0, 5100)]
EXPECTED = ["first", "hit", "expired"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def b64(data):
    return base64.b64encode(data).decode()


def interactions(keep=lambda data: {"body": {"string": data.decode()}}, *, dated=True, **headers):
    def interaction(request, response):
        date = {"Date": [formatdate(request["timestamp"], usegmt=True)]} if dated else {}
        kept = keep(json.dumps(response["body"]).encode())
        return {
            "request": {"method": "POST", "uri": URL, "body": json.dumps(request["body"])},
            "response": {"status": {"code": 200}, "headers": date | headers, **kept},
        }

    return [interaction(**line) for line in LINES]


def cassette(items, key="interactions"):
    return yaml.dump({key: items, "version": 1})


def from_ruby(keep):
    items = interactions(keep, dated=False)
    for item, at in zip(items, (0, 9, 900), strict=True):
        item["request"] |= {"method": "post", "body": {"string": item["request"]["body"]}}
        item["recorded_at"] = formatdate(START + at, usegmt=True)
    return items


def zipped(data):
    return {"body": {"string": gzip.compress(data)}}


CASSETTES = {
    "text": cassette(interactions()),
    "gzip": cassette(interactions(zipped)),
    "brotli": cassette(
        interactions(
            lambda data: {"body": {"string": brotli.compress(data)}}, **{"Content-Encoding": "br"}
        )
    ),
    "already inflated": cassette(interactions(**{"content-encoding": ["gzip"]})),
    "parsed": cassette(interactions(lambda data: {"parsed_body": json.loads(data)})),
    "httpx": cassette(
        interactions(lambda data: {"content": data.decode(), "status": None, "status_code": 200})
    ),
    "JSON": json.dumps({"version": 1, "interactions": interactions()}, indent=4),
    "documents": "---\n".join(cassette([one]) for one in interactions()),
    "Python's tags": cassette(interactions())
    .replace("uri: ", "uri: !!python/unicode ")
    .replace("headers:", "headers: !!python/object:vcr.Headers"),
    "from Windows": "\ufeff# A test\r\n" + cassette(interactions()).replace("\n", "\r\n"),
    "Ruby": "---\n" + cassette(from_ruby(zipped), "http_interactions").replace("!!bin", "!bin"),
    "Ruby's JSON": json.dumps(
        {"http_interactions": from_ruby(lambda data: {"body": {"base64_string": b64(data)}})}
    ),
}


@pytest.mark.parametrize("kind", CASSETTES)
def test_every_kind_of_cassette_gives_the_same_verdicts(log, kind):
    log.write_bytes(CASSETTES[kind].encode())
    assert (verdicts(log), report(log)["skipped"]) == (EXPECTED, 0)


def test_like_requests_in_two_cassettes_with_no_dates_are_two_calls(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(cassette(interactions(dated=False)))
    assert len(report(tmp_path)["turns"]) == 6


def test_a_tag_runs_no_code(log, tmp_path):
    made = tmp_path / "made"
    tagged = f"  note: !!python/object/apply:os.mkdir ['{made}']\n  response:"
    log.write_text(CASSETTES["text"].replace("  response:", tagged))
    assert (verdicts(log), made.exists()) == (EXPECTED, False)


ALIASES = "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("- request: {uri: 5}\n", "missing or malformed"),
        ("- request: 'cut sh", "cut short or not YAML at line"),
        ("- request: " + "[" * 300 + "]" * 300, "256 levels"),
        ("- a0: &a0 text\n" + ALIASES, "larger than 64 MiB"),
        ("- &loop [*loop]\n", "larger than 64 MiB"),
        (yaml.dump(interactions(lambda _: {"body": b"\x1f\x8b\xff" * 9})[:1]), "decompressed"),
    ],
    ids=["malformed", "cut", "deep", "aliases", "loop", "gzip"],
)
def test_an_interaction_that_cannot_be_read_is_named_and_the_others_count(log, rest, reason):
    log.write_text(yaml.dump({"interactions": interactions()}) + rest)
    assert verdicts(log) == EXPECTED
    assert reason in " ".join(shown(log).split())


def test_other_yaml_is_no_cassette(log):
    log.write_text("interactions:\n- user: hello\n")
    with pytest.raises(ww.ConfigError, match="not a readable recording or log"):
        shown(log)


@pytest.mark.parametrize(
    "keep",
    [
        lambda data: {"encoding": "base64", "text": json.dumps([b64(data[:7]), b64(data[7:])])},
        lambda data: {"encoding": "base64", "text": b64(data)},
        lambda data: {"text": json.dumps([data[:7].hex(), data[7:].hex()])},
        lambda data: {"_isBinary": True, "text": data.hex()},
    ],
)
def test_pollys_compressed_chunks_are_joined(log, keep):
    entries = [har_entry(line) for line in LINES]
    for response in (entry["response"] for entry in entries):
        response["content"] = keep(gzip.compress(response["content"]["text"].encode()))
    assert verdicts(save_har(log, entries)) == EXPECTED
