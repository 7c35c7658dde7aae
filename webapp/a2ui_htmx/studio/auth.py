"""Who may use the studio: whoever has a tenant's key, or on their own machine, anyone."""

import hashlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from cryptography.exceptions import InvalidTag
from fastapi import Depends, HTTPException, Request, Response

from ..tenants.tenant import DEFAULT_TENANT, Tenant
from ..web.auth.credentials import tenant_with_key
from ..web.auth.origins import LOOPBACK, is_cross_site
from ..web.middleware import set_owner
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
    """Set the cookie if the key is valid. It holds the key, encrypted, so revoking that ends it."""
    if await tenant_with_key(request, key) is None:
        return False
    encrypted = services_of(request).storage.cipher.encrypt(key.encode(), _COOKIE)
    is_secure = base_url(request).startswith("https:")
    value = urlsafe_b64encode(encrypted).decode()
    response.set_cookie(
        _COOKIE, value, path=None, secure=is_secure, httponly=True, samesite="strict"
    )
    return True


async def sign_out(request: Request, response: Response) -> None:
    """Remove the cookie, and end any copy of it."""
    if await _signed_in_visit(request, None):
        store = services_of(request).storage.store
        await store.swap_record(_tombstone(_encrypted_key(request)), None, b"signed out")
    # `delete_cookie` wants a path, and this cookie has the browser's default one.
    response.set_cookie(_COOKIE, max_age=0, path=None)


def _encrypted_key(request: Request) -> bytes:
    return urlsafe_b64decode(request.cookies.get(_COOKIE, ""))


def _tombstone(encrypted_key: bytes) -> str:
    return f"signed-out/{hashlib.sha256(encrypted_key).hexdigest()[:32]}"


async def _visit(request: Request, tenant: str | None = None) -> Visit:
    find = _local_visit if services_of(request).is_local_studio else _signed_in_visit
    if visit := await find(request, tenant):
        set_owner(request, visit.tenant.name)
        return visit
    there = f"{base_url(request)}/studio/sign-in"
    if "hx-request" in request.headers:
        raise HTTPException(401, headers={"HX-Redirect": there})
    raise HTTPException(303, headers={"Location": there})


async def _local_visit(request: Request, tenant: str | None) -> Visit:
    # Another site could otherwise point a name of its own at this machine and walk in.
    if request.url.hostname not in LOOPBACK:
        raise HTTPException(421, "Open the studio as localhost.")
    tenants = services_of(request).tenants
    return Visit(await tenants.get(tenant or DEFAULT_TENANT), await tenants.names())


async def _signed_in_visit(request: Request, tenant: str | None) -> Visit | None:
    with suppress(ValueError, InvalidTag):
        storage, encrypted = services_of(request).storage, _encrypted_key(request)
        key = storage.cipher.decrypt(encrypted, _COOKIE).decode()
        if await storage.store.read_record(_tombstone(encrypted)):
            return None
        # A page names its tenant. If another tab has since signed in to another, its text stays.
        if (owner := await tenant_with_key(request, key)) and tenant in (None, owner.name):
            return Visit(owner, None)
    return None


Visitor = Annotated[Visit, Depends(_visit)]
