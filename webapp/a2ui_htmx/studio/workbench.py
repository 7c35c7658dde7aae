"""Compose, Gallery and Replay. Each is one form, whose every change is shown in the preview."""

import hashlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ValidationError

from ..catalog.i18n.locales import DEFAULT_LANGUAGE, known_language
from ..exceptions import BadSettings
from ..protocol.readers import Document
from ..render.compiled_catalog import CompiledCatalog, distinct
from ..static_html import surfaces_of
from ..tenants.models import describe
from ..tenants.tenant import Tenant
from ..web.bodies import Body
from ..web.form_data import read_form
from ..web.routes.sessions import links
from ..web.services import services_of
from .auth import Visitor
from .inspector import inspected
from .preview import preview_for
from .responses import as_source, download, page
from .samples import gallery, insertion

View = Literal["compose", "gallery", "replay"]

router = APIRouter()


class WorkbenchForm(BaseModel):
    source: str = ""
    catalog: str = ""
    locale: str = DEFAULT_LANGUAGE
    session: str = ""
    insert: str = ""
    position: int = 0
    """How many of a replay's messages to show."""
    shown: str = ""
    """What the preview holds, so that one step forward sends one message."""
    move: Literal["", "start", "back", "forward", "play"] = ""


async def _read_form(request: Request, visit: Visitor) -> AsyncIterator[WorkbenchForm]:
    async with read_form(request, Body(request), services_of(request).settings.limits) as (form, _):
        try:
            posted = WorkbenchForm.model_validate(
                {name: values[-1] for name, values in form.items()}
            )
        except ValidationError as error:
            raise BadSettings(describe(error)) from error
        yield posted


Posted = Annotated[WorkbenchForm, Depends(_read_form)]


@router.get("/catalogs")
async def poll_catalogs(visit: Visitor, seen: str = "") -> Response:
    """Tells the page to draw again once a catalog or the theme has changed."""
    is_same = seen == _versions(visit.tenant)
    return Response(status_code=204, headers={} if is_same else {"HX-Trigger": "studio:show"})


@router.post("/export")
async def export(request: Request, visit: Visitor, posted: Posted) -> Response:
    scheduler = services_of(request).storage.scheduler
    document = await scheduler.run(visit.tenant.name, partial(Document, posted.source))
    if not document.is_readable:
        raise BadSettings("Part of the text is not JSON, and would be lost. Mend it first.")
    return download("stream", document.messages)


@router.get("/{view}")
async def open_view(request: Request, view: View, visit: Visitor, session: str = "") -> Response:
    """Show Compose, Gallery or Replay. With a `session`, it starts from that one's messages."""
    stream = (await inspected(request, visit, session)).stream if session else None
    run = partial(services_of(request).storage.scheduler.run, visit.tenant.name)
    source = None if stream is None else await run(partial(as_source, stream))
    return await page(
        request,
        "workbench",
        view=view,
        visit=visit,
        source=source,
        catalogs=_catalogs(visit.tenant),
    )


@router.post("/{view}")
async def update_view(request: Request, view: View, visit: Visitor, posted: Posted) -> Response:
    services, tenant = services_of(request), visit.tenant
    compiled = tenant.catalogs.get(posted.catalog) or _catalogs(tenant)[0]
    run = partial(services.storage.scheduler.run, tenant.name)
    source = await run(partial(_source, view, posted, tenant, compiled))
    document = await run(partial(Document, source))
    language = known_language(posted.locale) or DEFAULT_LANGUAGE
    preview = await preview_for(services, tenant, language, posted.session)
    total = len(document.entries)
    stop = _position(posted, total) if view == "replay" else total
    stamp = hashlib.sha256((source + _versions(tenant)).encode()).hexdigest()[:16]
    is_next = view == "replay" and not preview.is_new and posted.shown == f"{stamp}:{stop - 1}"
    diagnostics = await services.sessions.preview(
        preview.session_id, document, stop - 1 if is_next else 0, stop
    )
    return await page(
        request,
        "update",
        view=view,
        visit=visit,
        compiled=compiled,
        versions=_versions(tenant),
        preview=preview,
        link=links(request, preview.session_id)["url"],
        document=document,
        is_rewritten=view == "compose" and source != posted.source,
        diagnostics=diagnostics,
        position=stop,
        shown=f"{stamp}:{stop}",
        is_playing=posted.move == "play" and stop < total,
    )


def _source(view: View, posted: WorkbenchForm, tenant: Tenant, compiled: CompiledCatalog) -> str:
    if view == "gallery":
        return as_source(gallery(compiled))
    if posted.insert not in compiled.catalog.components:
        return posted.source
    document = Document(posted.source)
    if posted.source.strip() and not document.is_readable:
        return posted.source
    surfaces = surfaces_of(document.messages, tenant.catalogs)
    return as_source([*document.messages, *insertion(compiled, posted.insert, surfaces)])


def _position(posted: WorkbenchForm, total: int) -> int:
    at = posted.position
    moves = {"": at, "start": 0, "back": at - 1, "forward": at + 1, "play": at % total + 1}
    return min(max(moves[posted.move], 0), total)


def _catalogs(tenant: Tenant) -> list[CompiledCatalog]:
    return distinct(tenant.catalogs.values())


def _versions(tenant: Tenant) -> str:
    marks = [tenant.css, *(compiled.version for compiled in _catalogs(tenant))]
    return hashlib.sha256(" ".join(marks).encode()).hexdigest()[:16]
