"""The host application's own login as the viewer's identity."""

from collections.abc import Callable
from typing import Annotated, Any
from uuid import UUID

from fastapi import Depends, FastAPI, HTTPException, Request

from ...conversation.events import User
from ...exceptions import NoSuchSession
from ..services import services_of

RECHECK_SECONDS = 4
"""How long a page's stream lasts. Only a new request shows whether it is still signed in."""


async def _nobody() -> User | None:
    return None


Viewer = Annotated[User | None, Depends(_nobody)]
"""Who is signed in, if the application has a login."""


def use_login(app: FastAPI, login: Callable[..., Any]) -> None:
    """Identify viewers by `login`, a dependency that gives a `User`, an id, or None."""

    async def signed_in(user: Annotated[Any, Depends(login)]) -> User:
        if not user:
            raise HTTPException(401, "Sign in first.")
        if not (hasattr(user, "id") or type(user) in (str, int, UUID)):
            # The text of a bool, or of some object, could be the same for different people.
            raise TypeError(f"login gave a {type(user).__name__}, which has no id")
        return User(str(getattr(user, "id", user)), tuple(getattr(user, "roles", ())))

    app.dependency_overrides[_nobody] = signed_in
    app.state.services.has_login = True


async def _may_view(request: Request, session_id: str, viewer: Viewer) -> None:
    services = services_of(request)
    only_tenant = (
        services.chat.grants.tenant if services.chat and services.chat.is_exclusive else None
    )
    if viewer is None and only_tenant is None:
        return
    try:
        config = await services.sessions.config(session_id)
    except NoSuchSession:
        return  # The route knows whether it is still to be opened.
    if only_tenant not in (None, config.tenant):
        raise NoSuchSession
    if viewer is not None and config.user is not None and config.user.id != viewer.id:
        raise HTTPException(403, "This session is another user's.")


MAY_VIEW = [Depends(_may_view)]
"""With a login, a link alone does not open a session that has a user."""
