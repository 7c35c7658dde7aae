"""The operator's API: tenants and their keys."""

from fastapi import APIRouter, Request

from ...tenants.models import Model
from ...tenants.settings import TenantSettings
from ..auth.credentials import OPERATOR
from ..bodies import documented, read_json
from ..responses import JsonResponse
from ..services import services_of

router = APIRouter(prefix="/api/tenants", dependencies=OPERATOR)


class KeyBody(Model):
    revoke_others: bool = False


@router.get("")
async def list_tenants(request: Request) -> JsonResponse:
    return JsonResponse({"tenants": await services_of(request).tenants.names()})


@router.put("/{name}", openapi_extra=documented(TenantSettings))
async def put_tenant(request: Request, name: str) -> JsonResponse:
    """Creates the tenant, or replaces its settings."""
    tenants = services_of(request).tenants
    key = await tenants.put(name, await read_json(request, TenantSettings))
    return JsonResponse({**(await tenants.get(name)).summary(), **({"apiKey": key} if key else {})})


@router.get("/{name}")
async def read_tenant(request: Request, name: str) -> JsonResponse:
    return JsonResponse((await services_of(request).tenants.get(name, fresh=True)).summary())


@router.delete("/{name}", status_code=204)
async def delete_tenant(request: Request, name: str) -> None:
    """Deletes the tenant with its sessions, catalogs and audit trail."""
    await services_of(request).sessions.delete_tenant(name)


@router.post("/{name}/keys", status_code=201, openapi_extra=documented(KeyBody))
async def issue_key(request: Request, name: str) -> JsonResponse:
    body = await read_json(request, KeyBody)
    key = await services_of(request).tenants.issue_key(name, revoke_others=body.revoke_others)
    return JsonResponse({"id": key.split(".")[1], "apiKey": key}, 201)


@router.delete("/{name}/keys/{key_id}", status_code=204)
async def revoke_key(request: Request, name: str, key_id: str) -> None:
    await services_of(request).tenants.revoke_key(name, key_id)
