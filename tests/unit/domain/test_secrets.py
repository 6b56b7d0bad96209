import pytest

from warmwire.domain.secrets import redact, secrets_in, secrets_in_url


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("authorization", "Bearer sk-123456", "sk-123456"),
        ("proxy-authorization", "Basic dXNlcjpwYXNz", "dXNlcjpwYXNz"),
        ("x-api-key", "hunter", "hunter"),
        ("X-ApiKey", "12345678", "12345678"),
        ("x-secret-value", "a1b2c3d4", "a1b2c3d4"),
        ("x-auth-type", "service", None),
        ("x-auth-method", "client_credentials", None),
        ("x-auth-role", "service", None),
        ("x-token-budget", "100000", None),
        ("x-max-tokens", "100000", None),
        ("x-routing-key", "eu-west-1", None),
        ("x-author", "ada.lovelace", None),
    ],
)
def test_a_header_is_a_secret_by_its_name_and_in_doubt_by_its_value(name, value, secret):
    assert secrets_in({name: value}) == ([secret] if secret else [])


@pytest.mark.parametrize(
    ("query", "secrets"),
    [
        ("", []),
        ("?api-version=2024-10-21&alt=sse", []),
        ("?sig=a%2Fb%3D&alt=sse", ["a%2Fb%3D", "a/b="]),
        ("?code=a1+b2==", ["a1+b2==", "a1 b2=="]),
        ("?c2VjcmV0MQ==", ["c2VjcmV0MQ=="]),
        ("?key=hunter&tier=standard", ["hunter", "tier=standard"]),
    ],
)
def test_a_query_is_secret_but_for_its_harmless_parameters(query, secrets):
    url = "https://host.example/v1"
    assert secrets_in_url(url + query) == secrets


@pytest.mark.parametrize(
    "spelling",
    ["ab/cd+e=", "ab%2Fcd%2be%3D", "ab%252Fcd%252Be%253D", r"ab\/cd+e\u003d", "ab&#x2F;cd&#43;e="],
)
def test_a_secret_is_masked_however_it_is_escaped(spelling):
    assert redact(f"<{spelling}>", ["ab/cd+e="]) == f"<{'*' * len(spelling)}>"


def test_a_secret_inside_another_leaves_none_of_the_longer_one():
    assert redact("key-123-extra", ["key-123", "key-123-extra"]) == "*" * 13


def test_a_weak_secret_is_masked_in_strings_and_not_in_names_or_numbers():
    text = '{"tokens": 100000, "max_tokens":1000000, "error": "100000 or tokens"}'
    masked = '{"tokens": 100000, "max_tokens":1000000, "error": "****** or ******"}'
    assert redact(text, ["100000", "tokens"]) == masked
