"""A server-side renderer for A2UI. docs/python.md describes the names below."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agents.turn import Turn
    from .app import create_app
    from .client import Client
    from .conversation.events import User
    from .exceptions import AgentFailed
    from .mount import mount
    from .sessions.policy import ActionRequest
    from .settings import Settings
    from .static_html import to_html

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
    "AgentFailed": "exceptions",
    "Client": "client",
    "Settings": "settings",
    "Turn": "agents.turn",
    "User": "conversation.events",
    "create_app": "app",
    "mount": "mount",
    "to_html": "static_html",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Kept, since importing the module `mount` has just put that in the function's place.
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]
