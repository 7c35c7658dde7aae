"""Decides whether an action may reach the agent. Whatever is not granted is denied."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeAlias

from ..protocol.values import Json
from .records import Terms, User

CHECK_SECONDS = 5


@dataclass(frozen=True, slots=True)
class ActionRequest:
    tenant: str
    session_id: str
    user: User | None
    surface_id: str
    component_id: str
    name: str
    context: dict[str, Json]


HostCheck: TypeAlias = Callable[[ActionRequest], bool | Awaitable[bool]]
"""The host application's own say. Only `True` lets the action through."""


@dataclass(frozen=True, slots=True)
class Decision:
    rule: str
    """What settled it, for the audit trail and the log."""
    notice: str | None = None
    """The key of the string that tells the viewer why not."""

    @property
    def allowed(self) -> bool:
        return self.notice is None


async def decide(request: ActionRequest, terms: Terms, check: HostCheck | None) -> Decision:
    grant = next((glob for glob in terms.actions if fnmatchcase(request.name, glob)), None)
    if grant is None:
        return Decision(
            f"no grant in the session's actions matches {request.name!r}", "not_granted"
        )
    if check is not None:
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                # In a thread, because a plain function may block on its database.
                verdict = await asyncio.to_thread(check, request)
                if inspect.isawaitable(verdict):
                    verdict = await verdict
        except Exception as error:
            # Only the type: the error's text may quote the context.
            return Decision(f"the host's check failed with {type(error).__name__}", "check_failed")
        if verdict is not True:
            return Decision("the host's check said no", "not_permitted")
    return Decision(f"granted by {grant!r}")
