"""Who may use the studio: whoever has a tenant's key, or on their own machine, anyone."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from cryptography.exceptions import InvalidTag
from fastapi import Depends, HTTPException, Request, Response

from ..tenants.tenant import DEFAULT_TENANT, Tenant
from ..web.credentials import tenant_with_key
from ..web.headers import LOOPBACK, is_cross_site
from ..web.services import base_url, services_of

_COOKIE = "a2ui-studio"


@dataclass(frozen=True, slots=True)
class Visit:
    tenant: Tenant
    others: list[str] | None
    """The tenants that it may switch to; None where that takes another key."""


def refuse_other_sites(request: Request) -> None:
    if request.method == "POST" and is_cross_site(request, base_url(request)):
        raise HTTPException(403, "Another site may not post to the studio.")


async def sign_in(request: Request, key: str, response: Response) -> bool:
    """The cookie holds the key, sealed, so that revoking the key ends the visit."""
    if await tenant_with_key(request, key) is None:
        return False
    sealed = services_of(request).sessions.keeper.sealer.seal(key.encode(), _COOKIE)
    is_secure = base_url(request).startswith("https:")
    value = urlsafe_b64encode(sealed).decode()
    response.set_cookie(
        _COOKIE, value, path=None, secure=is_secure, httponly=True, samesite="strict"
    )
    return True


async def _visit(request: Request, tenant: str = DEFAULT_TENANT) -> Visit:
    services = services_of(request)
    if request.app.state.is_local_studio:
        # Another site could otherwise point a name of its own at this machine and walk in.
        if request.url.hostname not in LOOPBACK:
            raise HTTPException(421, "Open the studio as localhost.")
        return Visit(await services.tenants.get(tenant), await services.tenants.names())
    with suppress(ValueError, InvalidTag):
        sealed = urlsafe_b64decode(request.cookies.get(_COOKIE, ""))
        key = services.sessions.keeper.sealer.open(sealed, _COOKIE).decode()
        if owner := await tenant_with_key(request, key):
            return Visit(owner, None)
    there = f"{base_url(request)}/studio/sign-in"
    if "hx-request" in request.headers:
        raise HTTPException(401, headers={"HX-Redirect": there})
    raise HTTPException(303, headers={"Location": there})


Visitor = Annotated[Visit, Depends(_visit)]
