"""The renderer as a part of another FastAPI application."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI

from .agents.turn import Agent
from .app import create_app
from .render.urls import MediaHosts
from .sessions.policy import HostCheck
from .settings import Settings
from .web.front_door import FrontDoor, front_door
from .web.login import use_login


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
    renderer = create_app(settings, authorize=authorize, agent=agent, show_key=None)
    if login:
        use_login(renderer, login)
    if agent:
        door = FrontDoor(
            actions=tuple(actions), media_hosts=tuple(media_hosts), opening=opening, chat=chat
        )
        MediaHosts(door.media_hosts)
        renderer.include_router(front_door(door))
    own_lifespan = app.router.lifespan_context

    # Starlette does not start the applications that are mounted in another.
    @asynccontextmanager
    async def both(host: FastAPI) -> AsyncIterator[Any]:
        async with own_lifespan(host) as state, renderer.router.lifespan_context(renderer):
            yield state

    app.router.lifespan_context = both
    app.mount(prefix.rstrip("/"), renderer)
    return renderer
