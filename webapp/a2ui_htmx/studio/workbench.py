"""Compose, Gallery and Replay. Each is one form, whose every change is shown in the preview."""

import hashlib
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ValidationError

from ..catalog.locales import DEFAULT_LANGUAGE, known_language
from ..offline import lone_session
from ..protocol.documents import Document
from ..render.kit import Kit, distinct
from ..sessions.messages import receive
from ..tenants.models import BadSettings, describe
from ..tenants.tenant import Tenant
from ..web.api import links
from ..web.bodies import Body
from ..web.form_data import read_form
from ..web.services import services_of
from .access import Visitor
from .inspector import inspected
from .layout import as_source, download, page
from .preview import preview_for, show
from .samples import gallery, insertion

View = Literal["compose", "gallery", "replay"]

router = APIRouter()


class Bench(BaseModel):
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


async def _bench(request: Request, visit: Visitor) -> AsyncIterator[Bench]:
    async with read_form(request, Body(request), services_of(request).settings.limits) as (form, _):
        try:
            bench = Bench.model_validate({name: values[-1] for name, values in form.items()})
        except ValidationError as error:
            raise BadSettings(describe(error)) from error
        yield bench


Posted = Annotated[Bench, Depends(_bench)]


@router.get("/catalogs")
async def poll_catalogs(visit: Visitor, seen: str = "") -> Response:
    """Tells the page to draw again once a catalog or the theme has changed."""
    is_same = seen == _versions(visit.tenant)
    return Response(status_code=204, headers={} if is_same else {"HX-Trigger": "studio:show"})


@router.post("/export")
async def export(request: Request, visit: Visitor, bench: Posted) -> Response:
    scheduler = services_of(request).sessions.keeper.scheduler
    document = await scheduler.run(visit.tenant.name, partial(Document, bench.source))
    if not document.is_readable:
        raise BadSettings("Part of the text is not JSON, and would be lost. Mend it first.")
    return download("stream", document.messages)


@router.get("/{view}")
async def open_view(request: Request, view: View, visit: Visitor, session: str = "") -> Response:
    """With a `session`, it starts from that one's messages."""
    stream = (await inspected(request, visit, session)).stream if session else None
    run = partial(services_of(request).sessions.keeper.scheduler.run, visit.tenant.name)
    source = None if stream is None else await run(partial(as_source, stream))
    return await page(
        request, "workbench", view=view, visit=visit, source=source, kits=_kits(visit.tenant)
    )


@router.post("/{view}")
async def update_view(request: Request, view: View, visit: Visitor, bench: Posted) -> Response:
    services, tenant = services_of(request), visit.tenant
    kit = tenant.kits.get(bench.catalog) or _kits(tenant)[0]
    run = partial(services.sessions.keeper.scheduler.run, tenant.name)
    source = await run(partial(_source, view, bench, tenant, kit))
    document = await run(partial(Document, source))
    language = known_language(bench.locale) or DEFAULT_LANGUAGE
    preview = await preview_for(services, tenant, language, bench.session)
    total = len(document.entries)
    stop = _position(bench, total) if view == "replay" else total
    stamp = hashlib.sha256((source + _versions(tenant)).encode()).hexdigest()[:16]
    is_next = view == "replay" and not preview.is_new and bench.shown == f"{stamp}:{stop - 1}"
    findings = await show(services, preview, document, stop - 1 if is_next else 0, stop)
    return await page(
        request,
        "update",
        view=view,
        visit=visit,
        kit=kit,
        versions=_versions(tenant),
        preview=preview,
        link=links(request, preview.session_id)["url"],
        document=document,
        is_rewritten=view == "compose" and source != bench.source,
        findings=findings,
        position=stop,
        shown=f"{stamp}:{stop}",
        is_playing=bench.move == "play" and stop < total,
    )


def _source(view: View, bench: Bench, tenant: Tenant, kit: Kit) -> str:
    if view == "gallery":
        return as_source(gallery(kit))
    if bench.insert not in kit.catalog.components:
        return bench.source
    document = Document(bench.source)
    if bench.source.strip() and not document.is_readable:
        return bench.source
    session = lone_session()
    session.offered = tenant.kits
    receive(session, document.messages, quiet=True)
    surfaces = [tree.surface for tree in session.view.trees.values()]
    return as_source([*document.messages, *insertion(kit, bench.insert, surfaces)])


def _position(bench: Bench, total: int) -> int:
    at = bench.position
    moves = {"": at, "start": 0, "back": at - 1, "forward": at + 1, "play": at % total + 1}
    return min(max(moves[bench.move], 0), total)


def _kits(tenant: Tenant) -> list[Kit]:
    return distinct(tenant.kits.values())


def _versions(tenant: Tenant) -> str:
    marks = [tenant.css, *(kit.version for kit in _kits(tenant))]
    return hashlib.sha256(" ".join(marks).encode()).hexdigest()[:16]
