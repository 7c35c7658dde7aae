"""What a worker does in the background: hear of others' commits, and clear out what is idle."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..stores.base import StoreUnavailable
from ..tenants.catalog_cleanup import clean_up_catalogs
from ..tenants.models import NotAllowed, NotFound
from .keeper import Keeper

_RECONNECT_SECONDS = 0.25

logger = logging.getLogger(__name__)


@asynccontextmanager
async def upkeep(
    keeper: Keeper, session_seconds: float | None, idle_seconds: float
) -> AsyncIterator[None]:
    tasks = [
        asyncio.create_task(_listen(keeper)),
        asyncio.create_task(_clear_out(keeper, session_seconds, idle_seconds)),
    ]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _listen(keeper: Keeper) -> None:
    is_down = False
    while True:
        try:
            async for moved in keeper.store.moves():
                if moved is None:
                    is_down = False
                    # Commits may have gone unheard, or a store that restarted may have lost some.
                    for seat in keeper.seats.values():
                        seat.is_suspect = True
                        seat.announce()
                elif known := keeper.seats.get(moved.session_id):
                    known.heard = max(
                        known.heard, math.inf if moved.revision is None else moved.revision
                    )
                    if known.session is None or known.heard > known.session.view.revision:
                        known.announce()
        except StoreUnavailable as error:
            if not is_down:
                logger.error("The store is unavailable: %s", error)
            is_down = True
            await asyncio.sleep(_RECONNECT_SECONDS)


async def _clear_out(keeper: Keeper, session_seconds: float | None, idle_seconds: float) -> None:
    while True:
        await asyncio.sleep(min(60, (session_seconds or math.inf) / 4, idle_seconds / 4))
        keeper.seats.drop_idle(idle_seconds)
        if session_seconds is None:
            continue
        with suppress(StoreUnavailable):
            for tenant in await keeper.tenants.names():
                await _clear_out_tenant(keeper, tenant, time.time() - session_seconds)


async def _clear_out_tenant(keeper: Keeper, tenant: str, unchanged_since: float) -> None:
    try:
        for session_id in await keeper.store.sessions_of(tenant, unchanged_since):
            await keeper.delete(session_id)
            await asyncio.sleep(0)
        await clean_up_catalogs(keeper.tenants, tenant)
    except (StoreUnavailable, NotFound, NotAllowed):
        pass
    except Exception:
        logger.exception("Clearing out the tenant %r failed", tenant)
