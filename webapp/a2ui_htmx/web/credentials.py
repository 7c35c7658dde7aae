"""Who is calling the API, as dependencies for its routes."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..sessions.keeper import NoSuchSession
from ..sessions.records import Terms
from .services import services_of

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _host(request: Request, bearer: _Bearer) -> str:
    tenant = bearer and await services_of(request).api_keys.tenant_of(bearer.credentials)
    if tenant:
        return tenant
    problem = "Send a valid API key as 'Authorization: Bearer <key>'."
    if bearer and bearer.credentials.startswith("agent."):
        raise HTTPException(403, f"This agent token does not allow that. {problem}")
    raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})


async def _host_of_session(request: Request, session_id: str, bearer: _Bearer) -> Terms:
    tenant = await _host(request, bearer)
    terms = await services_of(request).sessions.terms(session_id)
    if terms.tenant != tenant:
        raise NoSuchSession
    return terms


async def _agent_of_session(request: Request, session_id: str, bearer: _Bearer) -> Terms:
    services = services_of(request)
    if bearer and services.tokens.is_valid(bearer.credentials, "agent", session_id):
        return await services.sessions.terms(session_id)
    return await _host_of_session(request, session_id, bearer)


Host = Annotated[str, Depends(_host)]
"""The name of the tenant whose API key was sent."""

HostOfSession = Annotated[Terms, Depends(_host_of_session)]

AgentOfSession = Annotated[Terms, Depends(_agent_of_session)]
"""The session's agent, or its host, who may do all that the agent may."""
