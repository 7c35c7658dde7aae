"""The renderer as a part of another FastAPI application."""

from collections import ChainMap
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.datastructures import State

from .agents.turn import Agent
from .app import create_app
from .exceptions import SetupError
from .sessions.policy import HostCheck
from .sessions.service import ChatGrants
from .settings import Settings
from .tenants.settings import check_media_hosts
from .tenants.tenant import DEFAULT_TENANT
from .web.auth.login import use_login
from .web.services import ChatConfig


def mount(
    app: FastAPI,
    prefix: str,
    *,
    agent: Agent | None = None,
    login: Callable[..., Any] | None = None,
    authorize: HostCheck | None = None,
    actions: Iterable[str] = (),
    media_hosts: Iterable[str] = (),
    opening: str | None = None,
    chat: bool = True,
    settings: Settings | None = None,
) -> FastAPI:
    """Serve the renderer under `prefix`. With an `agent`, that address is a chat with it.

    docs/python.md explains the arguments. Returns the renderer's own application.
    """
    if isinstance(actions, str) or isinstance(media_hosts, str):
        raise TypeError("actions and media_hosts are lists of strings")
    settings = settings or Settings()
    _claim_store(app, settings)
    grants = ChatGrants(DEFAULT_TENANT, tuple(actions), check_media_hosts(tuple(media_hosts)))
    config = ChatConfig(grants, opening, has_message_box=chat) if agent else None
    renderer = create_app(settings, authorize=authorize, agent=agent, show_key=None, chat=config)
    if login:
        use_login(renderer, login)
        # A login that reads `request.app.state` means the host's.
        own = {key: renderer.state[key] for key in renderer.state}
        renderer.state = State(ChainMap(own, app.state))  # type: ignore[arg-type]

    own_lifespan = app.router.lifespan_context

    # Starlette does not start the applications that are mounted in another.
    @asynccontextmanager
    async def both(host: FastAPI) -> AsyncIterator[Any]:
        # So that an exception of the host's login reaches the host's handler.
        for kind, handler in host.exception_handlers.items():
            if isinstance(kind, type):
                renderer.exception_handlers.setdefault(kind, handler)
        async with own_lifespan(host) as state, renderer.router.lifespan_context(renderer):
            yield state

    app.router.lifespan_context = both
    app.mount(prefix.rstrip("/"), renderer)
    return renderer


def _claim_store(app: FastAPI, settings: Settings) -> None:
    """Refuse a second mount on one store, which would get around the first one's login."""
    claimed = app.state.a2ui_stores = getattr(app.state, "a2ui_stores", set())
    store = settings.store or settings.data_dir.resolve()
    if store in claimed:
        raise SetupError("Give each mount a store of its own, as in Settings(data_dir=...).")
    claimed.add(store)
