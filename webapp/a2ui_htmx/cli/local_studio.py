"""The `studio` command's application. It reloads tenants' folders as they are edited."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse
from watchfiles import awatch

from ..app import create_app
from ..settings import Settings
from ..tenants.folders import load_folders
from ..tenants.repository import TenantRepository

logger = logging.getLogger(__name__)


def create_local_studio(settings: Settings) -> FastAPI:
    app = create_app(settings, show_key=None, is_local_studio=True)
    serving = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with serving(app):
            following = asyncio.create_task(_follow(app.state.services.tenants, settings.tenants))
            try:
                yield
            finally:
                following.cancel()
                await asyncio.wait([following])

    @app.get("/", include_in_schema=False)
    async def enter() -> Response:
        return RedirectResponse("studio/compose", 303)

    app.router.lifespan_context = lifespan
    return app


async def _follow(tenants: TenantRepository, folder: Path | None) -> None:
    if folder is None:
        return
    async for _ in awatch(folder):
        try:
            problems = (await load_folders(tenants, folder)).problems
        except OSError as error:  # An editor may save by replacing the file.
            problems = [str(error)]
        for problem in problems:
            logger.error("Refused, so what was loaded before stays in force: %s", problem)
