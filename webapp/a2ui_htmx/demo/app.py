"""The demo's application: each visit to `/` opens a session with the scripted agent."""

from fastapi import FastAPI

from ..app import create_app
from ..render.urls import ANY_PUBLIC_HOST
from ..settings import Settings
from ..web.front_door import FrontDoor, front_door
from .script import GRANTED_ACTIONS, agent


def create_demo(settings: Settings) -> FastAPI:
    app = create_app(settings, agent=agent, show_key=None)
    door = FrontDoor(
        actions=GRANTED_ACTIONS, media_hosts=(ANY_PUBLIC_HOST,), opening="", chat=False
    )
    app.include_router(front_door(door))
    return app
