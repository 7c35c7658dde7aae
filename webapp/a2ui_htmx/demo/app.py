"""The demo's application: each visit to `/` opens a session with the scripted agent."""

from fastapi import FastAPI

from ..app import create_app
from ..render.urls import ANY_PUBLIC_HOST
from ..sessions.config import ChatGrants
from ..settings import Settings
from ..tenants.tenant import DEFAULT_TENANT
from ..web.routes.chat import add_chat_routes
from ..web.services import ChatConfig
from .script import GRANTED_ACTIONS, agent


def create_demo(settings: Settings) -> FastAPI:
    app = create_app(settings, agent=agent, show_key=None)
    grants = ChatGrants(DEFAULT_TENANT, GRANTED_ACTIONS, (ANY_PUBLIC_HOST,))
    add_chat_routes(app, ChatConfig(grants, opening="", chat=False, opens_on_visit=True))
    return app
