"""What the routes work with."""

from dataclasses import dataclass
from typing import Any

from starlette.requests import HTTPConnection

from ..agents.registry import AgentRegistry
from ..render.translations import Translations
from ..sessions.service import ChatGrants, SessionConfig, SessionService
from ..settings import Settings
from ..storage import Storage
from ..tenants.repository import TenantRepository
from ..tenants.tenant import Tenant
from .rate_limit import RateLimiter
from .tokens import Tokens


@dataclass(frozen=True, slots=True)
class ChatConfig:
    """How an application that is one chat opens its sessions."""

    grants: ChatGrants
    opening: str | None = None
    has_message_box: bool = True
    host_names: tuple[str, ...] = ()
    """If any, the only names that it answers to. With no login, another site could otherwise
    point a name of its own at this machine and walk in."""
    is_exclusive: bool = False
    """Whether to show no other tenant's pages, whose grants are not this application's."""
    opens_on_visit: bool = False
    """Whether a visit alone opens a session. Only for an agent and a store that cost nothing."""


@dataclass(slots=True)
class Services:
    settings: Settings
    storage: Storage
    sessions: SessionService
    agents: AgentRegistry
    tokens: Tokens
    strings: Translations
    rate_limiter: RateLimiter
    chat: ChatConfig | None
    is_local_studio: bool
    has_login: bool = False

    @property
    def tenants(self) -> TenantRepository:
        return self.storage.tenants

    def new_config(self, tenant: Tenant, **granted: Any) -> SessionConfig:
        """A new session's configuration: what was granted, with the operator's settings."""
        settings = self.settings
        return SessionConfig(
            tenant=tenant.name,
            traced=settings.studio,
            limits=tenant.settings.limits(settings.limits),
            **granted,
        )


def services_of(connection: HTTPConnection) -> Services:
    services: Services = connection.app.state.services
    return services


def base_url(connection: HTTPConnection) -> str:
    """Where this app is reached from outside, with no trailing slash."""
    mounted = connection.base_url.replace(path=connection.scope.get("root_path", ""))
    return str(services_of(connection).settings.public_url or mounted).rstrip("/")
