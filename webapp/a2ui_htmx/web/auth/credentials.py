"""Who is calling the API, as dependencies for its routes."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from fastapi.security.utils import get_authorization_scheme_param
from pydantic import SecretStr
from starlette.requests import HTTPConnection

from ...exceptions import NoSuchSession, NotFound
from ...tenants.tenant import DEFAULT_TENANT, Tenant, hash_key
from ..middleware import set_owner
from ..services import Services, services_of

_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class _Bearer(SecurityBase):
    """A dependency that gives the bearer token to a check.

    FastAPI's own scheme takes no WebSocket, and is one more dependency to solve for each message.
    """

    model = HTTPBearer()
    scheme_name = "Bearer"

    def __init__(self, check: Callable[[HTTPConnection, str], Awaitable[object]]) -> None:
        self._check = check

    async def __call__(self, request: HTTPConnection) -> Any:
        return await self._check(request, _token_of(request))


def _token_of(request: HTTPConnection) -> str:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    return token if scheme.lower() == "bearer" else ""


def _is(token: str, key: SecretStr | None) -> bool:
    if not token or key is None:
        return False
    return hmac.compare_digest(hash_key(token), hash_key(key.get_secret_value()))


def _unauthorized(what: str) -> HTTPException:
    problem = f"Send {what} as 'Authorization: Bearer <key>'."
    return HTTPException(401, problem, _CHALLENGE)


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
    services_of(request).rate_limiter.admit("host", tenant.name)
    set_owner(request, tenant.name)
    return tenant


async def _host_of_session(request: HTTPConnection, token: str) -> Tenant:
    tenant, sessions = await _host(request, token), services_of(request).sessions
    if await sessions.owner(session_id := request.path_params["session_id"]) != tenant.name:
        raise NoSuchSession
    set_owner(request, tenant.name, session_id)
    return tenant


@dataclass(frozen=True, slots=True)
class Credential:
    """An API key, or an agent token that was made with one."""

    services: Services
    tenant: str
    fingerprint: str
    """Of the key. It is empty for a token of stored format 1, which does not say."""
    is_host: bool

    async def is_valid(self) -> bool:
        """Whether the key has not been revoked since."""
        tenants = self.services.tenants
        try:
            # This worker may not have seen the key yet.
            if self._is_of(await tenants.get(self.tenant)):
                return True
            tenant = await tenants.get(self.tenant, fresh=True)
        except NotFound:
            raise NoSuchSession from None
        if tenant.record.is_being_deleted:
            raise NoSuchSession
        return self._is_of(tenant)

    async def require(self) -> None:
        if not await self.is_valid():
            raise HTTPException(401, "The API key has been revoked.", _CHALLENGE)

    def _is_of(self, tenant: Tenant) -> bool:
        if not self.fingerprint:
            return not tenant.record.ever_revoked_key
        hashes, own_key = [key.hash for key in tenant.record.keys], self.services.settings.api_key
        if own_key and tenant.name == DEFAULT_TENANT:
            hashes.append(hash_key(own_key.get_secret_value()))
        return self.fingerprint in map(self.services.tokens.key_fingerprint, hashes)


def agent_token(request: HTTPConnection, tenant: Tenant, session_id: str) -> str:
    """A token that works for as long as the API key that this request was made with."""
    tokens = services_of(request).tokens
    origin = f"{tenant.name}.{tokens.key_fingerprint(hash_key(_token_of(request)))}"
    return tokens.issue("agent", session_id, origin=origin)


async def _caller(request: HTTPConnection, token: str) -> Credential:
    services, session_id = services_of(request), request.path_params["session_id"]
    if (claim := services.tokens.read(token, "agent", session_id)) is None:
        name = (await _host_of_session(request, token)).name
        return Credential(services, name, services.tokens.key_fingerprint(hash_key(token)), True)
    services.rate_limiter.admit("agent", session_id)
    tenant, _, fingerprint = claim.origin.partition(".")
    tenant = tenant or (await services.sessions.config(session_id)).tenant
    await (credential := Credential(services, tenant, fingerprint, is_host=False)).require()
    set_owner(request, tenant, session_id)
    return credential


async def _operator_behind_login(request: HTTPConnection, token: str) -> None:
    if services_of(request).has_login:
        await _operator(request, token)


Host = Annotated[Tenant, Depends(_Bearer(_host))]
"""The tenant whose API key was sent."""

OPERATOR = [Depends(_Bearer(_operator))]
OPERATOR_BEHIND_LOGIN = [Depends(_Bearer(_operator_behind_login))]
"""For what a server of its own leaves to its proxy to keep private."""
HOST_OF_SESSION = [Depends(_Bearer(_host_of_session))]
SessionHost = Annotated[Tenant, HOST_OF_SESSION[0]]
AGENT_OF_SESSION = [Depends(_Bearer(_caller))]
Caller = Annotated[Credential, AGENT_OF_SESSION[0]]
"""The session's agent, or its host, who may do all that the agent may."""
