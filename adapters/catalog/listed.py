"""Records for the vendors that the catalogue lists, and that have no record of ours.

They come from the snapshot alone: a fetched copy must not say where a key is sent. Each is a
compatible host, as one that the settings declare by its URL is.
"""

import re
from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

import msgspec

from warmwire.adapters.catalog import snapshot
from warmwire.adapters.catalog.snapshot import ListedProvider
from warmwire.adapters.codec.vendors import (
    BUILT_IN,
    Route,
    UrlVariable,
    Vendor,
    compatible_host,
    own_id,
)

_CHAT, _RESPONSES = "openai-chat", "openai-responses"
_DIALECT_OF_SDK = {
    "@ai-sdk/openai-compatible": _CHAT,
    "@ai-sdk/openai": _RESPONSES,
    "@ai-sdk/azure": _RESPONSES,
    "@ai-sdk/anthropic": "anthropic-messages",
    "@ai-sdk/google": "gemini",
}
_DIALECT_OF_SHAPE = {"completions": _CHAT, "responses": _RESPONSES}
# The catalogue leaves these URLs to an SDK. One whose SDK is not named above speaks Chat there.
_URLS = {
    "aihubmix": "https://aihubmix.com/v1",
    "azure-cognitive-services": (
        "https://${AZURE_COGNITIVE_SERVICES_RESOURCE_NAME}.cognitiveservices.azure.com/openai/v1"
    ),
    "cerebras": "https://api.cerebras.ai/v1",
    "cloudflare-ai-gateway": (
        "https://gateway.ai.cloudflare.com/v1/${CLOUDFLARE_ACCOUNT_ID}/${CLOUDFLARE_GATEWAY_ID}/compat"
    ),
    "cohere": "https://api.cohere.ai/compatibility/v1",
    "deepinfra": "https://api.deepinfra.com/v1/openai",
    "merge-gateway": "https://api-gateway.merge.dev/v1/openai",
    "perplexity": "https://api.perplexity.ai",
    "togetherai": "https://api.together.ai/v1",
    "v0": "https://api.v0.dev/v1",
    "venice": "https://api.venice.ai/api/v1",
    "vercel": "https://ai-gateway.vercel.sh/v1",
}
# What else is known of a few.
_FIELDS: dict[str, dict[str, Any]] = {
    "cerebras": {"evidence": "recordings"},
    # The gateway hands `authorization` on to the model's maker.
    "cloudflare-ai-gateway": {"key_header": "cf-aig-authorization", "key_prefix": "Bearer "},
    "huggingface": {"evidence": "recordings"},
    "privatemode-ai": {"url_variables": (UrlVariable("PRIVATEMODE_ENDPOINT", adds="/v1"),)},
    "snowflake-cortex": {"evidence": "recordings"},
}
# The catalogue's list of variables also holds accounts and endpoints.
_KEY_VARIABLE = r".*_(?:KEY|TOKEN|PAT)"
_PLACEHOLDER = r"\$\{(\w+)\}"
_WHOLE_HOST = rf"(https://)?{_PLACEHOLDER}(?=/|$)"
_END_OF_HOST = r"(?<![:/])/|\?"


class _Access(NamedTuple):
    dialect: str
    url: str


@cache
def listed_ids() -> tuple[str, ...]:
    """The catalogue's vendors that can be reached: by a record of ours, or in a dialect of ours."""
    providers = snapshot.index().providers
    return tuple(
        id for id in providers if own_id(id) in BUILT_IN or _usual_access(id, providers[id])
    )


def listed_vendor(
    vendor_id: str, *, dialect: str | None = None, base_url: str | None = None
) -> Vendor:
    """A listed vendor's record. A `dialect` or `base_url` of the user's holds for every model."""
    provider = snapshot.index().providers[vendor_id]
    listed = _usual_access(vendor_id, provider)
    assert listed
    fields = _placeholders(listed.url)
    usual = _Access(dialect or listed.dialect, base_url or _template(listed.url, fields))
    models: defaultdict[_Access, list[str]] = defaultdict(list)
    for model, access in _unusual_access(vendor_id, provider, listed).items():
        if access.url == listed.url and not dialect:
            models[access._replace(url=usual.url)].append(model)
        elif not (dialect or base_url):
            models[access._replace(url=_template(access.url, fields))].append(model)
    host = compatible_host(vendor_id, *usual)
    is_host_alone = (whole := re.match(_WHOLE_HOST, listed.url)) and whole[1]
    return msgspec.structs.replace(
        host,
        name=provider.name,
        key_variables=tuple(name for name in provider.env if re.fullmatch(_KEY_VARIABLE, name)),
        from_environment={field: (variable,) for variable, field in fields.items()},
        route=Route(endpoint_end=_END_OF_HOST) if is_host_alone else host.route,
        generations=_generations(host, models) if models else host.generations,
        **{"evidence": "listed only"} | _FIELDS.get(vendor_id, {}),
    )


def _usual_access(vendor_id: str, provider: ListedProvider) -> _Access | None:
    dialect = _DIALECT_OF_SDK.get(provider.npm)
    if url := _URLS.get(vendor_id):
        return _Access(dialect or _CHAT, url)
    return _Access(dialect, _base(provider.api)) if dialect and provider.api else None


def _unusual_access(vendor_id: str, provider: ListedProvider, usual: _Access) -> dict[str, _Access]:
    """The models that are served in another dialect, or at another URL."""
    found = {}
    for model, own in provider.overrides.items():
        dialect = _DIALECT_OF_SHAPE.get(own.shape or "") or _DIALECT_OF_SDK.get(own.npm or "")
        access = _Access(dialect or usual.dialect, _base(own.api or usual.url))
        # A URL that we supplied serves one dialect, whichever SDK the catalogue would use.
        if access != usual and (own.api or vendor_id not in _URLS):
            found[model] = access
    return found


def _base(url: str) -> str:
    return url.rstrip("/").removesuffix("/chat/completions")


def _placeholders(url: str) -> dict[str, str]:
    """The field of the record that each variable in the URL fills."""
    fields = ("endpoint",) * bool(re.match(_WHOLE_HOST, url)) + ("account", "project")
    return dict(zip(re.findall(_PLACEHOLDER, url), fields, strict=False))


def _template(url: str, fields: dict[str, str]) -> str:
    for variable, field in fields.items():
        url = url.replace(f"${{{variable}}}", f"{{{field}}}")
    return url.replace("https://{endpoint}", "{endpoint}")


def _generations(
    usual: Vendor, models: dict[_Access, list[str]]
) -> tuple[tuple[str, dict[str, Any]], ...]:
    """Gives each model the record of a compatible host of its own dialect."""
    names = {access: "|".join(map(re.escape, group)) for access, group in models.items()}
    parts = [(f"^(?!(?:{'|'.join(names.values())})$)", usual.generations)]
    for access, pattern in names.items():
        host = compatible_host(usual.id, *access)
        change = {"dialect": host.dialect, "cache": msgspec.to_builtins(host.cache)}
        if access.url != usual.base_url:
            change["base_url"] = access.url
        parts.append((f"^(?=(?:{pattern})$)", (("", change), *host.generations)))
    return tuple(
        (f"{among}.*?(?:{pattern})", change)
        for among, generations in parts
        for pattern, change in generations
    )
