"""The API for a tenant's catalogs, and the prompt that describes them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from ...protocol.versions import client_capabilities
from ...render.catalog_source import CatalogSource
from ...render.prompt import system_prompt
from ...sessions.service import granted_actions
from ...tenants.models import Model
from ...tenants.tenant import Tenant
from ..auth.credentials import AGENT_OF_SESSION, Host
from ..bodies import documented, read_json
from ..responses import JsonResponse
from ..services import services_of

_LONGEST_CSS = 256 * 1024

router = APIRouter(prefix="/api")


class Upload(Model):
    """An uploaded catalog. It is data only, with no place for a template or a script."""

    catalog: dict[str, Any]
    compositions: dict[str, Any] = {}
    theme: dict[str, Any] = {}
    css: str = Field("", max_length=_LONGEST_CSS)
    extends: Literal["basic", "data"] | None = None
    drop: list[str] = []
    aliases: list[str] = []


@router.get("/catalogs")
async def list_catalogs(tenant: Host) -> JsonResponse:
    return JsonResponse({"supportedCatalogIds": list(tenant.catalogs)})


@router.post("/catalogs", status_code=201, openapi_extra=documented(Upload))
async def upload_catalog(request: Request, tenant: Host) -> JsonResponse:
    """Adds a catalog, or replaces the one with its id for the surfaces created from now on."""
    source = CatalogSource(**dict(await read_json(request, Upload)))
    compiled = await services_of(request).tenants.add_catalog(tenant.name, source)
    undrawn = [name for name in compiled.catalog.components if not compiled.can_draw(name)]
    return JsonResponse({"catalogId": compiled.catalog.id, "placeholders": undrawn}, 201)


@router.delete("/catalogs", status_code=204)
async def remove_catalog(request: Request, tenant: Host, catalog: str) -> None:
    await services_of(request).tenants.remove_catalog(tenant.name, catalog)


@router.get("/prompt")
async def tenant_prompt(request: Request, tenant: Host, catalog: str | None = None) -> JsonResponse:
    return await _prompt(request, tenant, catalog)


@router.get("/sessions/{session_id}/prompt", dependencies=AGENT_OF_SESSION)
async def session_prompt(
    request: Request, session_id: str, catalog: str | None = None
) -> JsonResponse:
    """The prompt for a session, with the actions and media hosts that it was granted."""
    config, tenant = await services_of(request).sessions.config_and_tenant(session_id)
    media_hosts = [*config.media_hosts, *tenant.media_hosts]
    actions = granted_actions(config, tenant.settings)
    return await _prompt(request, tenant, catalog, media_hosts, actions)


async def _prompt(
    request: Request,
    tenant: Tenant,
    catalog: str | None,
    media_hosts: Sequence[str] | None = None,
    actions: Sequence[str] = (),
) -> JsonResponse:
    catalogs, scheduler = (
        tenant.offering(catalog),
        services_of(request).storage.scheduler,
    )
    write = partial(system_prompt, catalogs.values(), media_hosts, actions)
    prompt = await scheduler.run(tenant.name, write)
    return JsonResponse({"prompt": prompt, "a2uiClientCapabilities": client_capabilities(catalogs)})
