import json
from contextlib import suppress

import pytest
import typer

from warmwire.cli.listings import models, providers
from warmwire.containers.files import catalog_path


def row_of(vendor, capsys):
    providers()
    return next(
        line for line in capsys.readouterr().out.splitlines() if line.split()[:1] == [vendor]
    )


def listed(vendor, capsys):
    providers(as_json=True)
    return next(entry for entry in json.loads(capsys.readouterr().out) if entry["id"] == vendor)


def test_vertex_is_listed_with_both_dialects_and_all_that_it_lacks(capsys):
    assert "gemini, anthropic-messages" in row_of("vertex", capsys)
    vertex = listed("vertex", capsys)
    login, project = vertex["problems"]
    assert not vertex["has_key"] and "gcloud auth" in login and "GOOGLE_CLOUD_PROJECT" in project


def test_a_gcloud_login_or_a_key_file_is_named_as_the_source(capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "acme")
    monkeypatch.setenv("CLOUDSDK_CONFIG", str(tmp_path))
    (login := tmp_path / "application_default_credentials.json").touch()
    assert listed("vertex", capsys)["key_source"] == str(login)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    assert "key.json, which is not a file" in listed("vertex", capsys)["problems"][0]
    (tmp_path / "key.json").touch()
    assert row_of("vertex", capsys).rstrip().endswith("from GOOGLE_APPLICATION_CREDENTIALS")


def test_an_entra_token_is_named_as_the_source(capsys, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "very-secret")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "very-secret")
    row = row_of("azure", capsys)
    assert "from AZURE_OPENAI_AD_TOKEN" in row and "very-secret" not in row


@pytest.mark.parametrize("text", ["opus", "sonnet"])
def test_a_listing_from_the_package_alone_says_so(text, capsys):
    with suppress(typer.Exit):
        models(text)
    (line,) = capsys.readouterr().err.splitlines()
    assert "from the package" in line and "`offline` is on" in line


def test_with_the_catalogue_only_models_that_can_be_reached_are_listed(capsys):
    entries = {name: {"limit": {"context": 9}} for name in ("claude-opus-5", "meta/llama")}
    catalog_path().parent.mkdir(parents=True)
    catalog_path().write_text(json.dumps({"google-vertex": {"models": entries}}))
    models("vertex")
    out, err = capsys.readouterr()
    assert "vertex/claude-opus-5" in out and "llama" not in out and not err
