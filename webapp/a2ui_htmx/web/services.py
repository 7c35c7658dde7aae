"""What the routes work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.requests import HTTPConnection

from ..agents.roster import Roster
from ..render.strings import Strings
from ..sessions.service import Sessions
from ..settings import Settings
from ..tenants.directory import Directory
from .throttle import Throttle
from .tokens import Tokens

if TYPE_CHECKING:
    from .tiles import TileSource


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    sessions: Sessions
    tenants: Directory
    roster: Roster
    tokens: Tokens
    strings: Strings
    throttle: Throttle
    tiles: "TileSource | None"


def services_of(connection: HTTPConnection) -> Services:
    services: Services = connection.app.state.services
    return services


def base_url(connection: HTTPConnection) -> str:
    """Where this app is reached from outside, with no trailing slash."""
    mounted = connection.base_url.replace(path=connection.scope.get("root_path", ""))
    return str(services_of(connection).settings.public_url or mounted).rstrip("/")
