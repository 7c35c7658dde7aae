"""Puts the parts together into an ASGI application."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext
from importlib.metadata import version

from fastapi import FastAPI

from .agents.registry import AgentRegistry
from .agents.turn import Agent
from .agents.worker import DeliveryWorker
from .exceptions import SetupError
from .render.translations import Translations
from .sessions.maintenance import maintenance
from .sessions.policy import HostCheck, Policy
from .sessions.repository import SessionRepository
from .sessions.service import SessionService
from .settings import Settings
from .storage import Storage
from .tenants.folders import load_folders
from .tenants.repository import TenantRepository
from .tenants.tenant import DEFAULT_TENANT, TenantRecord
from .web.auth.tokens import Tokens
from .web.errors import handle_errors
from .web.middleware import Backpressure, DefaultHeaders, Timing
from .web.rate_limit import RateLimiter
from .web.routes import ROUTERS
from .web.routes.tiles import TileSource
from .web.services import Services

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
) -> FastAPI:
    """`authorize` is asked about every action that the grants and the tenant's rules allow.

    `agent` answers for the tenants that have none of their own. With `show_key` None, the default
    tenant gets no key until one is asked for.
    """
    settings = settings or Settings()
    try:
        strings = Translations([settings.strings_dir] if settings.strings_dir else [])
    except ValueError as error:
        raise SetupError(f"A file of strings cannot be read: {error}") from error
    storage = Storage(settings)
    scheduler, policy = storage.scheduler, Policy(storage.scheduler, authorize)
    repository = SessionRepository(
        storage.store,
        storage.cipher,
        storage.tenants,
        strings,
        scheduler,
        settings.memory_bytes,
        settings.limits,
    )
    sessions = SessionService(repository, policy)
    agents, tiles = AgentRegistry(agent), None
    if settings.tile_url:
        tiles = TileSource(
            settings.tile_url.get_secret_value(), settings.tile_key.get_secret_value()
        )
    worker = DeliveryWorker(repository, agents.agent_for)

    @asynccontextmanager
    async def prepared() -> AsyncIterator[None]:
        async with storage.opened(), aclosing(policy):
            await _prepare_tenants(storage.tenants, settings, show_key)
            yield

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        keeping_up = maintenance(repository, settings.session_seconds, settings.idle_seconds)
        async with (
            prepared(),
            keeping_up,
            worker.running(),
            aclosing(tiles) if tiles else nullcontext(),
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
    tokens = Tokens(storage.secret_key)
    app.state.services = Services(
        settings,
        sessions,
        storage.tenants,
        agents,
        tokens,
        strings,
        RateLimiter(settings.requests_per_second),
        tiles,
    )
    app.state.prepared = prepared
    app.state.is_local_studio = False
    app.add_middleware(DefaultHeaders)
    app.add_middleware(Timing)
    app.add_middleware(Backpressure, repository.memory, settings.stall_seconds)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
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
