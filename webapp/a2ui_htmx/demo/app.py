"""The demo's application: each visit to `/` opens a session with an agent of its own."""

import asyncio
from contextlib import suppress

from fastapi import FastAPI, Request
from fastapi.responses import RedirectResponse

from ..app import create_app
from ..render.urls import ANY_PUBLIC_HOST
from ..sessions.keeper import NoSuchSession
from ..sessions.records import Terms, User
from ..sessions.service import Sessions
from ..settings import Settings
from ..tenants.tenant import DEFAULT_TENANT
from ..web.api import links
from ..web.services import services_of
from .script import GRANTED_ACTIONS, opening, reply

_AGENT_SECONDS = 3600


def create_demo(settings: Settings) -> FastAPI:
    app = create_app(settings, show_key=lambda tenant, key: None)
    agents: set[asyncio.Task[None]] = set()

    @app.get("/", include_in_schema=False)
    async def start(request: Request) -> RedirectResponse:
        sessions = services_of(request).sessions
        terms = Terms(
            tenant=DEFAULT_TENANT,
            actions=GRANTED_ACTIONS,
            media_hosts=(ANY_PUBLIC_HOST,),
            user=User("guest"),
            strict=True,
        )
        session_id = await sessions.open(terms)
        await sessions.send(session_id, opening())
        agents.add(agent := asyncio.create_task(_answer_actions(sessions, session_id)))
        agent.add_done_callback(agents.discard)
        return RedirectResponse(links(request, session_id)["url"], 303)

    return app


async def _answer_actions(sessions: Sessions, session_id: str) -> None:
    with suppress(TimeoutError, NoSuchSession):
        async with asyncio.timeout(_AGENT_SECONDS):
            async for event in sessions.follow_events(session_id, 0):
                if action := event["message"].get("action"):
                    await sessions.send(session_id, reply(action["name"], action["context"]))
    await sessions.delete(session_id)
