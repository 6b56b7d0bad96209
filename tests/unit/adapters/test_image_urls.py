"""An image that is given by its URL, in each dialect."""

import pytest

import warmwire as ww
from warmwire import testing

URL = "https://example.com/cat.png"
CLAUDE, GEMINI = "anthropic/claude-sonnet-5", "gemini/gemini-3.5-flash"


async def body_for(spec, *history):
    vertex = {"project": "p", "models": {"claude-sonnet-5": {"supports_images": True}}}
    vendors = {"bedrock": {"region": "us-east-1"}, "vertex": vertex}
    settings = ww.Settings(vendors=vendors)
    async with testing.connect(settings) as client:
        return (await client.provider(spec).prepare(ww.Request(history))).body.decode()


@pytest.mark.parametrize(
    ("spec", "written"),
    [
        (CLAUDE, f'"source":{{"type":"url","url":"{URL}"}}'),
        ("vertex/gemini-3.5-flash", f'"fileUri":"{URL}"'),
        (GEMINI, f'"fileData":{{"mimeType":"image/png","fileUri":"{URL}"}}'),
    ],
)
async def test_the_url_is_sent_from_a_message_and_from_a_result(spec, written):
    image = ww.Image.from_url(URL)
    call = ww.Assistant([ww.ToolCall("a", "look", {})])
    body = await body_for(spec, ww.User([image]), call, ww.ToolResult("a", [image]))
    assert body.count(written) == 2


@pytest.mark.parametrize(
    ("spec", "url", "advice"),
    [
        ("bedrock/us.anthropic.claude-sonnet-5", URL, "give the image's bytes"),
        ("vertex/claude-sonnet-5", URL, "give the image's bytes"),
        (GEMINI, "https://example.com/cat", "no media type"),
    ],
)
async def test_a_url_that_a_dialect_cannot_give_is_refused(spec, url, advice):
    with pytest.raises(ww.InvalidRequestError, match=rf"messages\[0\].*{advice}"):
        await body_for(spec, ww.User([ww.Image.from_url(url)]))


async def test_the_simulated_claude_takes_it():
    async with testing.connect() as client:
        request = ww.Request([ww.User([ww.Image.from_url(URL)])])
        assert (await client.provider(CLAUDE).execute(request)).text == "OK"
