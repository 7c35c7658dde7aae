"""A server-side renderer for A2UI. docs/python.md describes the names below."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agents.turn import AgentFailed, Turn
    from .app import create_app
    from .client import Client
    from .offline import to_html
    from .renderer import mount
    from .sessions.policy import ActionRequest
    from .sessions.records import User
    from .settings import Settings

__all__ = [
    "ActionRequest",
    "AgentFailed",
    "Client",
    "Settings",
    "Turn",
    "User",
    "create_app",
    "mount",
    "to_html",
]

# Imported on first use, so that the command line starts quickly.
_MODULES = {
    "ActionRequest": "sessions.policy",
    "AgentFailed": "agents.turn",
    "Client": "client",
    "Settings": "settings",
    "Turn": "agents.turn",
    "User": "sessions.records",
    "create_app": "app",
    "mount": "renderer",
    "to_html": "offline",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
