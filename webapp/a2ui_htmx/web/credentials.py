"""Who is calling the API, as dependencies for its routes."""

import hmac
from typing import Annotated, Literal, cast

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr
from starlette.requests import HTTPConnection

from ..sessions.keeper import NoSuchSession
from ..tenants.tenant import DEFAULT_TENANT, Tenant, hash_key
from .services import services_of


class _BearerScheme(HTTPBearer):
    """FastAPI's own takes only a `Request`, and so not a WebSocket."""

    async def __call__(self, request: HTTPConnection) -> HTTPAuthorizationCredentials | None:
        return await super().__call__(cast(Request, request))


_Bearer = Annotated[
    HTTPAuthorizationCredentials | None,
    Depends(_BearerScheme(scheme_name="Bearer", auto_error=False)),
]


def _is(bearer: HTTPAuthorizationCredentials | None, key: SecretStr | None) -> bool:
    if bearer is None or key is None:
        return False
    return hmac.compare_digest(hash_key(bearer.credentials), hash_key(key.get_secret_value()))


def _unauthorized(what: str) -> HTTPException:
    problem = f"Send {what} as 'Authorization: Bearer <key>'."
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


async def _operator(request: HTTPConnection, bearer: _Bearer) -> None:
    if not _is(bearer, services_of(request).settings.admin_key):
        raise _unauthorized("the server's A2UI_ADMIN_KEY")


async def _tenant_of(request: HTTPConnection, bearer: _Bearer) -> Tenant:
    services = services_of(request)
    if _is(bearer, services.settings.api_key):
        return await services.tenants.get(DEFAULT_TENANT)
    if bearer and bearer.credentials.startswith("agent."):
        raise HTTPException(403, "This agent token does not allow that.")
    if bearer and (tenant := await services.tenants.authenticate(bearer.credentials)):
        return tenant
    raise _unauthorized("a valid API key")


async def _host(request: HTTPConnection, bearer: _Bearer) -> Tenant:
    tenant = await _tenant_of(request, bearer)
    services_of(request).throttle.admit("host", tenant.name)
    return tenant


async def _host_of_session(request: HTTPConnection, session_id: str, bearer: _Bearer) -> None:
    tenant = await _host(request, bearer)
    if await services_of(request).sessions.keeper.store.owner(session_id) != tenant.name:
        raise NoSuchSession


async def _caller(
    request: HTTPConnection, session_id: str, bearer: _Bearer
) -> Literal["agent", "host"]:
    if bearer and services_of(request).tokens.is_valid(bearer.credentials, "agent", session_id):
        services_of(request).throttle.admit("agent", session_id)
        return "agent"
    await _host_of_session(request, session_id, bearer)
    return "host"


Host = Annotated[Tenant, Depends(_host)]
"""The tenant whose API key was sent."""

OPERATOR = [Depends(_operator)]
HOST_OF_SESSION = [Depends(_host_of_session)]
AGENT_OF_SESSION = [Depends(_caller)]
Caller = Annotated[Literal["agent", "host"], Depends(_caller)]
"""The session's agent, or its host, who may do all that the agent may."""
