"""The demo's application: each visit to `/` opens a session with the scripted agent."""

from fastapi import FastAPI

from ..app import create_app
from ..render.urls import ANY_PUBLIC_HOST
from ..sessions.service import ChatGrants
from ..settings import Settings
from ..tenants.tenant import DEFAULT_TENANT
from ..web.services import ChatConfig
from .script import GRANTED_ACTIONS, agent


def create_demo(settings: Settings) -> FastAPI:
    grants = ChatGrants(DEFAULT_TENANT, GRANTED_ACTIONS, (ANY_PUBLIC_HOST,))
    chat = ChatConfig(grants, opening="", has_message_box=False, opens_on_visit=True)
    return create_app(settings, agent=agent, show_key=None, chat=chat)
