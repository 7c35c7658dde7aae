"""Puts the parts together into an ASGI application."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import FastAPI

from .agents.registry import AgentRegistry
from .agents.turn import Agent
from .agents.worker import DeliveryWorker
from .exceptions import SetupError
from .render.partial_context import RenderSettings
from .render.translations import Translations
from .sessions.policy import HostCheck
from .sessions.service import SessionService
from .settings import Settings
from .storage import Storage
from .tenants.folders import load_folders
from .tenants.repository import TenantRepository
from .tenants.tenant import DEFAULT_TENANT, TenantRecord
from .web.errors import handle_errors
from .web.middleware import Backpressure, DefaultHeaders, Timing
from .web.rate_limit import RateLimiter
from .web.routes import ROUTERS
from .web.routes.chat import router as chat_router
from .web.services import ChatConfig, Services
from .web.tokens import Tokens

ShowKey = Callable[[str, str], None]
"""Takes a tenant's name and its first API key, which cannot be read again."""

logger = logging.getLogger(__name__)


def _print_key(tenant: str, key: str) -> None:
    print(f"API key for the tenant '{tenant}', shown only this once: {key}", flush=True)


def create_app(
    settings: Settings | None = None,
    *,
    authorize: HostCheck | None = None,
    agent: Agent | None = None,
    show_key: ShowKey | None = _print_key,
    chat: ChatConfig | None = None,
    is_local_studio: bool = False,
) -> FastAPI:
    """Build the renderer as an application of its own.

    `authorize` is asked about every action that the grants and the tenant's rules allow. `agent`
    answers for the tenants that have none of their own. With `show_key` None, the default tenant
    gets no key until one is asked for. `chat` makes `/` a chat.
    """
    settings = settings or Settings()
    try:
        strings = Translations([settings.strings_dir] if settings.strings_dir else [])
    except ValueError as error:
        raise SetupError(f"A file of strings cannot be read: {error}") from error
    storage, agents = Storage(settings), AgentRegistry(agent)
    rendering = RenderSettings(strings, settings.tile_credit if settings.tile_url else None)
    grants = chat.grants if chat else None
    sessions = SessionService(storage, settings, rendering, authorize, grants)
    worker = DeliveryWorker(sessions, storage.scheduler, agents)

    @asynccontextmanager
    async def prepared() -> AsyncIterator[None]:
        async with storage.opened():
            await _prepare_tenants(storage.tenants, settings, show_key)
            yield

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A local studio calls no agent and expires no session: those belong to the real server.
        async with (
            prepared(),
            sessions.running(None if is_local_studio else settings.session_seconds),
            nullcontext() if is_local_studio else worker.running(),
        ):
            yield

    app = FastAPI(
        title="a2ui-htmx",
        version=version("a2ui-htmx"),
        lifespan=lifespan,
        openapi_url=None,
        # Its spans would carry each link's token to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    tokens, rate_limiter = Tokens(storage.secret_key), RateLimiter(settings.requests_per_second)
    app.state.services = Services(
        settings, storage, sessions, agents, tokens, strings, rate_limiter, chat, is_local_studio
    )
    app.state.prepared = prepared
    app.add_middleware(Timing)
    app.add_middleware(Backpressure, sessions.memory, settings.stall_seconds)
    app.add_middleware(DefaultHeaders)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    if chat:
        app.include_router(chat_router)
    if settings.studio:
        from .studio.routes import router as studio

        app.include_router(studio)
    return app


async def _prepare_tenants(
    tenants: TenantRepository, settings: Settings, show_key: ShowKey | None
) -> None:
    def first_key(record: TenantRecord) -> str | None:
        is_wanted = show_key and not (settings.api_key or record.ever_had_key)
        return record.issue_key(DEFAULT_TENANT) if is_wanted else None

    if (key := await tenants.change(DEFAULT_TENANT, first_key, create=True)) and show_key:
        show_key(DEFAULT_TENANT, key)
    if settings.tenants:
        loaded = await load_folders(tenants, settings.tenants)
        for name, key in loaded.new_keys.items():
            (show_key or _print_key)(name, key)
        for problem in loaded.problems:
            logger.error("Refused, so what was loaded before stays in force: %s", problem)
