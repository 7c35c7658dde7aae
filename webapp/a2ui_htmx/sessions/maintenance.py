"""A worker's background tasks: following other workers' commits, and expiring sessions."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..exceptions import NotAllowed, NotFound, StoreUnavailable
from ..tenants.catalog_cleanup import clean_up_catalogs
from .repository import SessionRepository

_RECONNECT_SECONDS = 0.25

logger = logging.getLogger(__name__)


@asynccontextmanager
async def maintenance(
    repository: SessionRepository, session_seconds: float | None, idle_seconds: float
) -> AsyncIterator[None]:
    tasks = [
        asyncio.create_task(_listen(repository)),
        asyncio.create_task(_clear_out(repository, session_seconds, idle_seconds)),
    ]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _listen(repository: SessionRepository) -> None:
    is_down = False
    while True:
        try:
            async for moved in repository.store.moves():
                if moved is None:
                    is_down = False
                    # Commits may have gone unheard, or a store that restarted may have lost some.
                    for cached in repository.cache.values():
                        cached.is_suspect = True
                        cached.announce()
                elif known := repository.cache.get(moved.session_id):
                    known.heard = max(
                        known.heard, math.inf if moved.revision is None else moved.revision
                    )
                    if known.session is None or known.heard > known.session.revision:
                        known.announce()
        except StoreUnavailable as error:
            if not is_down:
                logger.error("The store is unavailable: %s", error)
            is_down = True
            await asyncio.sleep(_RECONNECT_SECONDS)


async def _clear_out(
    repository: SessionRepository, session_seconds: float | None, idle_seconds: float
) -> None:
    while True:
        await asyncio.sleep(min(60, (session_seconds or math.inf) / 4, idle_seconds / 4))
        repository.cache.drop_idle(idle_seconds)
        if session_seconds is None:
            continue
        with suppress(StoreUnavailable):
            for tenant in await repository.tenants.names():
                await _clear_out_tenant(repository, tenant, time.time() - session_seconds)


async def _clear_out_tenant(
    repository: SessionRepository, tenant: str, unchanged_since: float
) -> None:
    try:
        for session_id in await repository.store.sessions_of(tenant, unchanged_since):
            await repository.delete(session_id)
            await asyncio.sleep(0)
        await clean_up_catalogs(repository.tenants, tenant)
    except (StoreUnavailable, NotFound, NotAllowed):
        pass
    except Exception:
        logger.exception("Clearing out the tenant %r failed", tenant)
