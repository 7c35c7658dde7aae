"""The real session that Compose, Gallery and Replay show in a frame."""

from dataclasses import dataclass

from ..exceptions import NoSuchSession
from ..render.urls import ANY_PUBLIC_HOST
from ..tenants.tenant import Tenant
from ..web.services import Services


@dataclass(frozen=True, slots=True)
class Preview:
    session_id: str
    is_new: bool


async def preview_for(services: Services, tenant: Tenant, language: str, earlier: str) -> Preview:
    """Reuse the `earlier` preview session if it fits, or else open one in its place."""
    config = services.new_config(
        tenant, actions=("*",), media_hosts=(ANY_PUBLIC_HOST,), locale=language, is_preview=True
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
