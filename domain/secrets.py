"""Keeps credentials out of text that is shown or saved.

Masking too much does harm as well, since it garbles a reply or an error. So a secret is told from
an ordinary setting by its name, and where the name leaves doubt, by the look of its value.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

_CREDENTIAL = (
    "auth|authori[sz]ation|authentication|keys?|token|secrets?|cookie|sig|signature"
    "|pass|passwd|password|credentials?|jwt"
)
_MENTIONS_CREDENTIAL = re.compile(f"(?:{_CREDENTIAL})(?![a-z])")
_ENDS_IN_CREDENTIAL = re.compile(f"(?:{_CREDENTIAL})$")
# Names that say something about a credential, or that mean another kind of key or token.
_SETTING = re.compile(
    r"(?:^|-)(?:type|kind|mode|method|scheme|provider|name|scope|version|region|format"
    r"|budget|limit|count|remaining|reset|ttl|expires|expiry)$"
    r"|(?:^|-)(?:idempotency|routing|partition|shard|cache|max)-(?:key|token)$"
)
_HARMLESS_PARAMETERS = ("alt", "apiversion", "beta", "deployment", "location", "model", "stream")
_WORD_OR_NUMBER = re.compile("[A-Za-z][a-z]{0,11}|[0-9.]{1,9}")
_PARAMETER = re.compile("(?:(?P<name>[^&=]*)=(?=[^&=]))?(?P<value>[^&]+)")
_SCHEME = re.compile(r"^[A-Za-z-]+ +(?=\S+$)")
# Local servers are given placeholders for keys, and hiding those would garble the text.
_PLACEHOLDERS = ("ollama", "lm-studio", "not-needed")
_SHORTEST_SECRET = 6
_HTML_NAMES = {"&": "&amp;", '"': "&quot;", "<": "&lt;", ">": "&gt;"}


@lru_cache(1024)
def is_credential(name: str) -> bool:
    """Whether a header or query parameter of this name may hold a secret."""
    words = _words(name)
    return bool(_MENTIONS_CREDENTIAL.search(words)) and not _SETTING.search(words)


def secrets_in(headers: Mapping[str, str]) -> list[str]:
    """The secrets among a request's headers, without a scheme such as `Bearer`."""
    return [
        _SCHEME.sub("", value)
        for name, value in headers.items()
        if is_credential(name) and _is_secret_anywhere(name, value)
    ]


def secrets_in_url(url: str) -> list[str]:
    """The values in a URL's query, as sent and percent-decoded, but for the harmless ones."""
    secrets = []
    for parameter in _PARAMETER.finditer(url.partition("?")[2]):
        name, value = parameter["name"] or "", parameter["value"]
        if not _is_harmless(name):
            # A plain word is masked only beside its name, as it may also be part of a reply.
            sent = value if _is_secret_anywhere(name, value) else parameter[0]
            secrets += [sent, unquote(sent), unquote_plus(sent)]
    return list(dict.fromkeys(secrets))


def redact(text: str, secrets: Iterable[str]) -> str:
    """Mask each secret, however it is escaped, at its own length, so that offsets still hold."""
    # Longest first, because one secret may be a part of another.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET and secret not in _PLACEHOLDERS:
            text = re.sub(_pattern_of(secret), lambda found: "*" * len(found[0]), text)
    return text


def _words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|[_.]", "-", name).lower()


def _is_harmless(parameter: str) -> bool:
    words = _words(parameter)
    return words in _HARMLESS_PARAMETERS or bool(_SETTING.search(words))


def _is_secret_anywhere(name: str, value: str) -> bool:
    return bool(_ENDS_IN_CREDENTIAL.search(_words(name))) or not _WORD_OR_NUMBER.fullmatch(value)


def _pattern_of(secret: str) -> str:
    if _WORD_OR_NUMBER.fullmatch(secret):
        # In a vendor's JSON it may also be a field's name, or a count.
        return rf'(?<!":)(?<!": )(?<![0-9_]){re.escape(secret)}(?![0-9_]|":)'
    return re.sub("[^A-Za-z0-9_-]", lambda found: _spellings_of(found[0]), secret)


def _spellings_of(character: str) -> str:
    """A pattern for one character, plain or as a URL, JSON or HTML escapes it."""
    code, plain = ord(character), re.escape(character)
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace")),
        rf"\\u{code:04x}",
        f"&#0*{code};|&#x0*{code:x};",
        _HTML_NAMES.get(character, plain),
    ]
    return rf"(?:(?i:{'|'.join(escapes)})|\\?{plain})"
