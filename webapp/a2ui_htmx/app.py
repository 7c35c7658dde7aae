"""Puts the parts together into an ASGI application."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI

from .render.kit import basic_kit
from .render.strings import Strings
from .sessions.keeper import Keeper
from .sessions.keys import ApiKeys
from .sessions.policy import HostCheck
from .sessions.sealing import Sealer, derive_key
from .sessions.service import Sessions
from .sessions.store import Store
from .settings import Settings
from .stores.sqlite import SqliteStore
from .web import api, assets, pages
from .web.failures import handle_failures
from .web.headers import DefaultHeaders
from .web.services import Services
from .web.tokens import Tokens

_KEY_CHECK = "secret-key-check"


class SetupError(Exception):
    """The server cannot start as it is set up. The text says what to change."""


def create_app(settings: Settings | None = None, *, authorize: HostCheck | None = None) -> FastAPI:
    """`authorize` is asked about every action that its session's grants allow."""
    settings = settings or Settings()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    secret_key = _secret_key(settings)
    try:
        strings = Strings([settings.strings_dir] if settings.strings_dir else [])
    except ValueError as error:
        raise SetupError(f"A file of strings cannot be read: {error}") from error
    store = SqliteStore(settings.data_dir / "a2ui.sqlite3")
    kits = dict.fromkeys(basic_kit().ids, basic_kit())
    sessions = Sessions(Keeper(store, Sealer(secret_key), kits, strings), authorize)
    api_keys = ApiKeys(store, settings.api_key.get_secret_value() if settings.api_key else None)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            await _check_secret_key(store, secret_key)
            yield
        finally:
            await store.close()

    app = FastAPI(
        title="a2ui-htmx",
        version=version("a2ui-htmx"),
        lifespan=lifespan,
        # FastAPI's documentation pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = Services(settings, sessions, api_keys, Tokens(secret_key), strings)
    app.add_middleware(DefaultHeaders)
    handle_failures(app)
    for router in (api.router, pages.router, assets.router):
        app.include_router(router)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


def _secret_key(settings: Settings) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.data_dir / "secret.key"
    # Written aside and then linked, so that no process ever reads half a key.
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as new, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=new, flush=True)
        path.hardlink_to(Path(new.name))
    return path.read_text().strip()


async def _check_secret_key(store: Store, secret_key: str) -> None:
    mark = derive_key(secret_key, _KEY_CHECK)
    await store.swap_record(_KEY_CHECK, None, mark)
    if await store.read_record(_KEY_CHECK) != mark:
        raise SetupError(
            "The stored data was encrypted with another secret key. "
            "Restore A2UI_SECRET_KEY or secret.key, or choose an empty data directory."
        )
