"""A text file reaches the model whole and under its name, or is refused."""

import base64
import json

import pytest

import warmwire as ww
from tests.traffic import VENDORS, body_of
from warmwire import convert

CSV = "café;5 €"
SHOWN = f'<document name="menu.csv">\n{CSV}\n</document>'
STATED = ww.Document(CSV.encode("cp1252"), "text/csv; charset=windows-1252", name="menu.csv")
UNSTATED = ww.Document(CSV.encode("cp1252"), "text/csv", name="menu.csv")


@pytest.mark.parametrize("vendor", VENDORS)
async def test_the_model_sees_the_name_and_the_text_from_a_user_or_a_tool(vendor):
    call = ww.Assistant([ww.ToolCall("t1", "read", {})])
    body = await body_of(vendor, [ww.User([STATED]), call, ww.ToolResult("t1", [STATED])])
    assert json.dumps(body).count(json.dumps(SHOWN)) == 2


@pytest.mark.parametrize(
    ("written_in", "media_type"),
    [
        ("utf-8", "text/csv"),
        ("utf-8-sig", "text/csv; charset=UTF-8"),
        ("cp1252", 'Text/CSV;header=present; Charset="Windows-1252"'),
        ("utf-16", "application/json;charset=utf-16"),
    ],
)
async def test_text_is_read_in_its_stated_charset_or_else_as_utf_8(written_in, media_type):
    history = [ww.User([ww.Document(CSV.encode(written_in), media_type)])]
    loaded = ww.load_messages(ww.dump_messages(history))
    assert loaded == history
    assert (await body_of("deepseek", loaded))["messages"][0]["content"] == CSV


@pytest.mark.parametrize("document", [UNSTATED, ww.Document(b"a", "text/csv; charset=zlib")])
async def test_unreadable_text_still_opens_from_storage_but_is_never_sent(document):
    history = ww.load_messages(ww.dump_messages([ww.User([document])]))
    assert history[0].content[0].data == document.data
    with pytest.raises(ww.InvalidRequestError, match=r"messages\[0\].*state its charset"):
        await body_of("anthropic", history)
    for write in (convert.to_anthropic, convert.to_openai):
        with pytest.raises(ValueError, match=r"messages\[0\].*state its charset"):
            write(history)


def test_the_converters_keep_the_name_and_the_charset():
    data = f"data:text/csv;charset=windows-1252;base64,{base64.b64encode(STATED.data).decode()}"
    file = {"type": "file", "file": {"filename": "menu.csv", "file_data": data}}
    history = convert.from_openai([{"role": "user", "content": [file]}])
    assert history == [ww.User([STATED])]
    assert convert.to_openai(history)[0]["content"] == [{"type": "text", "text": SHOWN}]
    (block,) = convert.to_anthropic(history)[0]["content"]
    assert (block["title"], block["source"]["data"]) == ("menu.csv", CSV)
