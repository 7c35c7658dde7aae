"""What the operator sets for a tenant. docs/tenants.md explains each."""

import re
from dataclasses import fields, replace
from typing import Annotated, Any, Literal

from ada_url import parse_url
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, NonNegativeInt, PositiveInt

from ..protocol.diagnostics import quote, suggest
from ..protocol.limits import Limits
from ..render.themes import declarations
from ..render.urls import MediaHosts
from ..transports import TransportName
from .models import Model

_ORIGIN = re.compile(r"https?://[\w.-]+(?::[0-9]{1,5})?/?", re.IGNORECASE)


def _origin(text: str) -> str:
    if not _ORIGIN.fullmatch(text):
        raise ValueError(f"{quote(text)} is not an origin, such as https://shop.example.com")
    return parse_url(text, ["origin"])["origin"]


def check_media_hosts(entries: tuple[str, ...]) -> tuple[str, ...]:
    MediaHosts(entries)
    return entries


def _theme(tokens: dict[str, Any]) -> dict[str, Any]:
    declarations(tokens)
    return tokens


def _without_credentials(url: HttpUrl) -> HttpUrl:
    if url.username or url.password:
        raise ValueError("put credentials in 'headers', not in the URL")
    return url


def _limit_name(name: str) -> str:
    names = [field.name for field in fields(Limits)]
    if name not in names:
        raise ValueError(f"There is no such limit.{suggest(name, names)}")
    return name


class ActionRule(Model):
    name: str
    roles: list[str] | None = None
    """The viewer needs one of these."""
    deny: bool = False


class Webhook(Model):
    url: HttpUrl
    secret: str | None = None


class AgentSettings(Model):
    url: Annotated[HttpUrl, AfterValidator(_without_credentials)]
    transport: TransportName | None = None
    headers: dict[str, Annotated[str, Field(pattern=r"^[ -~]*$")]] = {}
    opening: str | None = None
    capabilities: Literal["merged", "versioned", "bare"] = "merged"
    start: str | None = None
    model: str | None = None
    api_key: str | None = None
    instructions: str | None = None

    @property
    def opening_prompt(self) -> str | None:
        """The prompt to send when a session opens; empty for an MCP `start`, which needs none."""
        return "" if self.opening is None and self.start else self.opening

    @property
    def secrets(self) -> list[str]:
        values = [*self.headers.values(), self.api_key or "", self.url.query or ""]
        return [word for value in values for word in re.split("[ =&]", value) if len(word) > 6]


class Quotas(Model):
    sessions: NonNegativeInt = 100_000
    catalogs: NonNegativeInt = 20
    catalog_bytes: NonNegativeInt = 50_000_000
    storage_bytes: NonNegativeInt = 10_000_000_000
    limits: dict[Annotated[str, AfterValidator(_limit_name)], PositiveInt] = {}


def _shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class TenantSettings(Model):
    embed_origins: Annotated[
        tuple[Annotated[str, AfterValidator(_origin)], ...], Field(max_length=100)
    ] = ()
    media_hosts: Annotated[
        tuple[str, ...], Field(max_length=100), AfterValidator(check_media_hosts)
    ] = ()
    theme: Annotated[dict[str, Any], AfterValidator(_theme)] = {}
    actions: tuple[Annotated[ActionRule, _shorthand("name")], ...] = ()
    webhook: Annotated[Webhook | None, _shorthand("url")] = None
    agent: Annotated[AgentSettings | None, _shorthand("url")] = None
    quotas: Quotas = Quotas()

    def limits(self, defaults: Limits) -> Limits:
        return replace(defaults, **self.quotas.limits)
