"""The real session that Compose, Gallery and Replay show in a frame."""

from dataclasses import dataclass
from functools import partial

from ..exceptions import NoSuchSession
from ..protocol.documents import Document
from ..protocol.versions import envelope
from ..render.urls import ANY_PUBLIC_HOST
from ..sessions.ingest import LocatedDiagnostic, apply_document, receive
from ..sessions.state import Session
from ..tenants.tenant import Tenant
from ..web.services import Services


@dataclass(frozen=True, slots=True)
class Preview:
    session_id: str
    is_new: bool


async def preview_for(services: Services, tenant: Tenant, language: str, earlier: str) -> Preview:
    """The earlier one if it will do. Any other kind of session is left alone."""
    config = services.config(
        tenant, actions=("*",), media_hosts=(ANY_PUBLIC_HOST,), language=language, is_preview=True
    )
    try:
        old = await services.sessions.config(earlier)
    except NoSuchSession:
        old = None
    if old == config:
        return Preview(earlier, is_new=False)
    if old and old.is_preview and old.tenant == tenant.name:
        await services.sessions.delete(earlier)
    return Preview(await services.sessions.open(config), is_new=True)


async def show(
    services: Services, preview: Preview, document: Document, start: int, stop: int
) -> list[LocatedDiagnostic]:
    """Apply a stretch of the messages. From the very start, what was there before goes."""
    work = partial(_show, document=document, start=start, stop=stop)
    return await services.sessions.repository.transact(preview.session_id, work)


def _show(session: Session, document: Document, start: int, stop: int) -> list[LocatedDiagnostic]:
    for surface_id in list(session.view.trees) if start == 0 else ():
        receive(session, [envelope("deleteSurface", surface_id)], quiet=True)
    entries, is_whole = document.entries[start:stop], stop == len(document.entries)
    return apply_document(session, document, entries, is_whole=is_whole)
