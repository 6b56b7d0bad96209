"""The variables by which each vendor's own SDKs are sent to a gateway, as fields of its record."""

from typing import Any

from warmwire.adapters.codec.vendors.route import UrlVariable

_AWS_OPT_OUT = "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"

SDK_VARIABLES: dict[str, dict[str, Any]] = {
    "anthropic": {
        "url_variables": (UrlVariable("ANTHROPIC_BASE_URL", adds="/v1"),),
        "token_variables": ("ANTHROPIC_AUTH_TOKEN",),
    },
    "openai": {"url_variables": (UrlVariable("OPENAI_BASE_URL"), UrlVariable("OPENAI_API_BASE"))},
    "gemini": {"url_variables": (UrlVariable("GOOGLE_GEMINI_BASE_URL", adds="/v1beta"),)},
    "zai": {"url_variables": (UrlVariable("ZAI_BASE_URL", dialect="openai-chat"),)},
    "alibaba": {
        "url_variables": (
            UrlVariable("DASHSCOPE_COMPATIBLE_BASE_URL"),
            UrlVariable("DASHSCOPE_HTTP_BASE_URL", drops="/api/v1", adds="/compatible-mode/v1"),
        )
    },
    "bedrock": {
        "url_variables": (
            UrlVariable("ANTHROPIC_BEDROCK_BASE_URL", models="claude"),
            UrlVariable("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", unless=_AWS_OPT_OUT),
            UrlVariable("AWS_ENDPOINT_URL", unless=_AWS_OPT_OUT),
        )
    },
    "groq": {"url_variables": (UrlVariable("GROQ_BASE_URL", adds="/openai/v1"),)},
    "ollama": {"url_variables": (UrlVariable("OLLAMA_HOST", adds="/v1", port=11434),)},
    "vertex": {
        "url_variables": (
            UrlVariable("ANTHROPIC_VERTEX_BASE_URL", drops="/v1", models="claude"),
            UrlVariable("GOOGLE_VERTEX_BASE_URL", models="gemini"),
        )
    },
}
