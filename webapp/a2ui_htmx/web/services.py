"""What the routes work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starlette.requests import HTTPConnection

from ..agents.registry import AgentRegistry
from ..render.translations import Translations
from ..sessions.config import ChatGrants, SessionConfig
from ..sessions.service import SessionService
from ..settings import Settings
from ..tenants.repository import TenantRepository
from ..tenants.tenant import Tenant
from .auth.tokens import Tokens
from .rate_limit import RateLimiter

if TYPE_CHECKING:
    from .routes.tiles import TileSource


@dataclass(frozen=True, slots=True)
class ChatConfig:
    """How an application that is one chat opens its sessions."""

    grants: ChatGrants
    opening: str | None = None
    chat: bool = True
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
    sessions: SessionService
    tenants: TenantRepository
    agents: AgentRegistry
    tokens: Tokens
    strings: Translations
    rate_limiter: RateLimiter
    tiles: "TileSource | None"
    chat: ChatConfig | None = None
    has_login: bool = False

    def config(self, tenant: Tenant, **granted: Any) -> SessionConfig:
        """For a new session: what was granted, and what the operator's settings add."""
        settings = self.settings
        return SessionConfig(
            tenant=tenant.name,
            traced=settings.studio,
            tile_credit=settings.tile_credit if settings.tile_url else None,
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
