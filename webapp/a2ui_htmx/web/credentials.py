"""Who is calling the API, as dependencies for its routes."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import Depends, HTTPException
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from fastapi.security.utils import get_authorization_scheme_param
from pydantic import SecretStr
from starlette.requests import HTTPConnection

from ..sessions.keeper import NoSuchSession
from ..tenants.tenant import DEFAULT_TENANT, Tenant, hash_key
from .services import services_of


class _Bearer(SecurityBase):
    """Hands a check the token. FastAPI's own scheme takes no WebSocket, and is one more
    dependency to solve for each message."""

    model = HTTPBearer()
    scheme_name = "Bearer"

    def __init__(self, check: Callable[[HTTPConnection, str], Awaitable[object]]) -> None:
        self._check = check

    async def __call__(self, request: HTTPConnection) -> Any:
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        return await self._check(request, token if scheme.lower() == "bearer" else "")


def _is(token: str, key: SecretStr | None) -> bool:
    if not token or key is None:
        return False
    return hmac.compare_digest(hash_key(token), hash_key(key.get_secret_value()))


def _unauthorized(what: str) -> HTTPException:
    problem = f"Send {what} as 'Authorization: Bearer <key>'."
    return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


async def _operator(request: HTTPConnection, token: str) -> None:
    if not _is(token, services_of(request).settings.admin_key):
        raise _unauthorized("the server's A2UI_ADMIN_KEY")


async def tenant_with_key(request: HTTPConnection, key: str) -> Tenant | None:
    services = services_of(request)
    if _is(key, services.settings.api_key):
        return await services.tenants.get(DEFAULT_TENANT)
    return await services.tenants.authenticate(key) if key else None


async def _tenant_of(request: HTTPConnection, token: str) -> Tenant:
    if tenant := await tenant_with_key(request, token):
        return tenant
    if token.startswith("agent."):
        raise HTTPException(403, "This agent token does not allow that.")
    raise _unauthorized("a valid API key")


async def _host(request: HTTPConnection, token: str) -> Tenant:
    tenant = await _tenant_of(request, token)
    services_of(request).throttle.admit("host", tenant.name)
    return tenant


async def _host_of_session(request: HTTPConnection, token: str) -> None:
    tenant, store = await _host(request, token), services_of(request).sessions.keeper.store
    if await store.owner(request.path_params["session_id"]) != tenant.name:
        raise NoSuchSession


async def _caller(request: HTTPConnection, token: str) -> Literal["agent", "host"]:
    services, session_id = services_of(request), request.path_params["session_id"]
    if services.tokens.is_valid(token, "agent", session_id):
        services.throttle.admit("agent", session_id)
        return "agent"
    await _host_of_session(request, token)
    return "host"


Host = Annotated[Tenant, Depends(_Bearer(_host))]
"""The tenant whose API key was sent."""

OPERATOR = [Depends(_Bearer(_operator))]
HOST_OF_SESSION = [Depends(_Bearer(_host_of_session))]
AGENT_OF_SESSION = [Depends(_Bearer(_caller))]
Caller = Annotated[Literal["agent", "host"], AGENT_OF_SESSION[0]]
"""The session's agent, or its host, who may do all that the agent may."""
