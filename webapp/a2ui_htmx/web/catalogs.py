"""The API for a tenant's catalogs, and the prompt that describes them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from ..render.bundle import Bundle
from ..render.prompt import client_capabilities, system_prompt
from ..sessions.grants import granted_actions
from ..tenants.models import Model
from ..tenants.tenant import Tenant
from .bodies import documented, read_json
from .credentials import AGENT_OF_SESSION, Host
from .responses import Json
from .services import services_of

_LONGEST_CSS = 256 * 1024

router = APIRouter(prefix="/api")


class Upload(Model):
    """Data only: there is no place here for a template or a script."""

    catalog: dict[str, Any]
    compositions: dict[str, Any] = {}
    theme: dict[str, Any] = {}
    css: str = Field("", max_length=_LONGEST_CSS)
    extends: Literal["basic", "data"] | None = None
    drop: list[str] = []
    aliases: list[str] = []


@router.get("/catalogs")
async def list_catalogs(tenant: Host) -> Json:
    return Json({"supportedCatalogIds": list(tenant.kits)})


@router.post("/catalogs", status_code=201, openapi_extra=documented(Upload))
async def upload_catalog(request: Request, tenant: Host) -> Json:
    """Adds a catalog, or replaces the one with its id for the surfaces created from now on."""
    bundle = Bundle(**dict(await read_json(request, Upload)))
    kit = await services_of(request).tenants.add_catalog(tenant.name, bundle)
    undrawn = [name for name in kit.catalog.components if not kit.can_draw(name)]
    return Json({"catalogId": kit.catalog.id, "placeholders": undrawn}, 201)


@router.delete("/catalogs", status_code=204)
async def remove_catalog(request: Request, tenant: Host, catalog: str) -> None:
    await services_of(request).tenants.remove_catalog(tenant.name, catalog)


@router.get("/prompt")
async def tenant_prompt(request: Request, tenant: Host, catalog: str | None = None) -> Json:
    return await _prompt(request, tenant, catalog)


@router.get("/sessions/{session_id}/prompt", dependencies=AGENT_OF_SESSION)
async def session_prompt(request: Request, session_id: str, catalog: str | None = None) -> Json:
    """Also tells the model which actions and media hosts the session was granted."""
    terms, tenant = await services_of(request).sessions.standing(session_id)
    media_hosts = [*terms.media_hosts, *tenant.media_hosts]
    actions = granted_actions(terms, tenant.settings)
    return await _prompt(request, tenant, catalog, media_hosts, actions)


async def _prompt(
    request: Request,
    tenant: Tenant,
    catalog: str | None,
    media_hosts: Sequence[str] | None = None,
    actions: Sequence[str] = (),
) -> Json:
    kits, scheduler = tenant.offering(catalog), services_of(request).sessions.keeper.scheduler
    write = partial(system_prompt, kits.values(), media_hosts, actions)
    prompt = await scheduler.run(tenant.name, write)
    return Json({"prompt": prompt, "a2uiClientCapabilities": client_capabilities(kits)})
