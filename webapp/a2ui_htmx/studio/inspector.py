"""Inspect: a tenant's sessions, and all that is known of one."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from ..exceptions import NoSuchSession
from ..web.services import services_of
from .auth import Visit, Visitor
from .inspection import Inspection, inspect
from .responses import download, page

_MOST_LISTED = 100

router = APIRouter()


async def inspected(request: Request, visit: Visit, session_id: str) -> Inspection:
    sessions = services_of(request).sessions
    if await sessions.owner(session_id) != visit.tenant.name:
        raise NoSuchSession
    return await sessions.inspect(session_id, inspect)


@router.get("/inspect")
async def show_session(
    request: Request, visit: Visitor, session: str = "", seen: int = -1
) -> Response:
    """Show a session or the list. An open page polls with the revision that it has `seen`."""
    sessions, name = services_of(request).sessions, visit.tenant.name
    if not session or await sessions.owner(session) != name:
        recent = (await sessions.sessions_of(name))[::-1][:_MOST_LISTED]
        values = {"recent": recent, "missing": session}
        return await page(
            request, "sessions", 404 if session else 200, view="inspect", visit=visit, **values
        )
    revision = await sessions.revision(session)
    if revision == seen:
        return Response(status_code=204)
    return await page(
        request,
        "session",
        view="inspect",
        visit=visit,
        session=session,
        revision=revision,
        found=await inspected(request, visit, session),
        decisions=await sessions.streams.audit(name, session, 0),
    )


@router.get("/download/{what}")
async def download_session(
    request: Request, visit: Visitor, what: Literal["stream", "log"], session: str
) -> Response:
    found = await inspected(request, visit, session)
    if what == "stream":
        return download(session, found.stream)
    decisions = await services_of(request).sessions.streams.audit(visit.tenant.name, session, 0)
    entries = [*found.trace, *({"direction": "decision", **one} for one in decisions)]
    return download(f"{session}-log", sorted(entries, key=lambda entry: entry["time"]))
