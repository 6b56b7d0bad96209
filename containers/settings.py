"""Settings: arguments, then the environment, then the settings file, then FreeCode's variables."""

import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from warmwire.containers.files import read_settings_file, settings_path
from warmwire.containers.freecode import freecode_settings
from warmwire.domain.errors import ConfigError
from warmwire.domain.text import one_line, suggestion

PREFIX = "WARMWIRE_"


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [item.strip() for item in value.split(",") if item.strip()]


def _not_true(value: Any) -> Any:
    # It would count as 1, and a timeout that was only switched on would last a second.
    if value is True:
        raise ValueError("it takes a number, not true")
    return value


_Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_true)]
_Count = Annotated[int, Field(gt=0), BeforeValidator(_not_true)]
_Dollars = Annotated[Decimal, Field(ge=0)]


class _Table(BaseModel):
    # `Settings` has a validator for the whole, so a table builds its own only if it is used alone.
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )


class PriceSettings(_Table):
    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    reasoning: _Dollars | None = None


class ModelSettings(_Table):
    context_window: _Count | None = None
    input_limit: _Count | None = None
    output_limit: _Count | None = None
    supports_images: bool | None = None
    supports_pdfs: bool | None = None
    supports_reasoning: bool | None = None
    supports_temperature: bool | None = None
    efforts: _Names | None = None
    prices: PriceSettings | None = None
    cache: dict[str, Any] = {}
    quirks: dict[str, Any] = {}


class VendorSettings(_Table):
    dialect: str | None = None
    base_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    key_variables: _Names | None = None
    key_header: str | None = None
    token_provider: Callable[[], str | Awaitable[str]] | None = Field(
        default=None, repr=False, exclude=True
    )
    headers: dict[str, str] | None = Field(default=None, repr=False)
    name: str | None = None
    default_model: str | None = None
    catalog_id: str | None = None
    account: str | None = None
    project: str | None = None
    region: str | None = None
    endpoint: str | None = None
    fallback: _Names | None = None
    markers: bool | None = None
    cache: dict[str, Any] = {}
    quirks: dict[str, Any] = {}
    models: dict[str, ModelSettings] = {}


class _FreeCodeSource(InitSettingsSource):
    def __call__(self) -> dict[str, Any]:
        return freecode_settings(os.environ, self.current_state)


class Settings(BaseSettings):
    """All that can be configured, from arguments, the environment and the settings file."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    model: str = "anthropic"
    fallback: _Names = ()
    vendors: Mapping[str, VendorSettings] = {}
    cache_ttl: Literal["5m", "1h"] = "5m"
    keep_warm: bool = False
    tier: Literal["standard", "flex", "priority"] | None = None
    cache_diagnostics: bool = False
    debug_cache: bool = False
    log_excerpts: bool = True
    header_timeout: _Seconds = 300
    stall_timeout: _Seconds = 180
    total_timeout: _Seconds = 0
    max_attempts: _Count = 8
    max_retry_wait: _Seconds = 60
    session_store: str | None = Field(default=None, repr=False)
    session_store_timeout: _Seconds = 0.25
    http: Literal["httpx", "aiohttp"] = "httpx"
    offline: bool = False
    catalog_url: str = "https://models.dev/api.json"
    tracing: bool = True
    # The `session_store` that no argument named.
    _ambient_store: str | None = None

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = "; ".join(
                _describe(e["loc"], e["type"], e["msg"], values) for e in error.errors()
            )
        except SettingsError:
            problem = f"{PREFIX}VENDORS must be a JSON object; or set {PREFIX}VENDORS__ID__FIELD"
        else:
            self._ambient_store = None if "session_store" in values else self.session_store
            return
        # Raised out here, it is not chained to an error that holds the values, keys among them.
        raise ConfigError(one_line(problem))

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The sources of settings, strongest first, as pydantic-settings asks for them."""
        for complaint in unknown_variables(os.environ):
            logging.getLogger("warmwire").warning("%s; it is ignored.", complaint)
        return (
            init_settings,
            env_settings,
            dotenv_settings,
            InitSettingsSource(settings_cls, _from_file()),
            _FreeCodeSource(settings_cls, {}),
        )


class IsolatedSettings(Settings):
    """Arguments and defaults only, so that a test does not depend on who runs it."""

    model_config = SettingsConfigDict(defer_build=True)

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *sources: Any, **named: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (named["init_settings"],)


def without_ambient_store(settings: Settings) -> Settings:
    """Settings for traffic that is not real: they keep only a store that an argument named."""
    if settings.session_store != settings._ambient_store:
        return settings
    return settings.model_copy(update={"session_store": None})


def unknown_variables(names: Iterable[str]) -> list[str]:
    known = [PREFIX + name.upper() for name in (*Settings.model_fields, "config")]
    return [
        one_line(f"{name} is not a setting{suggestion(name.upper(), known)}")
        for name in names
        if name.upper().startswith(PREFIX) and name.upper().partition("__")[0] not in known
    ]


def _from_file() -> dict[str, Any]:
    """Keys are left to the key store, which ranks the file below the vendors' own variables."""
    content = read_settings_file()
    vendors = content.get("vendors")
    for vendor in vendors.values() if isinstance(vendors, dict) else ():
        if isinstance(vendor, dict) and isinstance(vendor.get("api_key"), str):
            del vendor["api_key"]
    return content


def _describe(place: tuple[int | str, ...], kind: str, message: str, given: dict[str, Any]) -> str:
    if kind == "extra_forbidden":
        tables = {1: Settings, 3: VendorSettings, 5: ModelSettings, 6: PriceSettings}
        known = tables.get(len(place), Settings).model_fields  # type: ignore[attr-defined]
        message = f"no such setting{suggestion(str(place[-1]), known)}"
    return f"{'.'.join(map(str, place))}{_source_of(place, given)}: {message}"


def _source_of(place: tuple[int | str, ...], given: dict[str, Any]) -> str:
    def holds(table: Any) -> bool:
        for step in place:
            if not isinstance(table, Mapping):
                break
            if step not in table:
                return False
            table = table[step]
        return True

    if holds(given):
        return ""
    for depth in range(len(place), 0, -1):
        variable = PREFIX + "__".join(map(str, place[:depth])).upper()
        if os.environ.get(variable):
            return f" (from {variable})"
    return f" (in {settings_path()})" if holds(read_settings_file()) else ""
