"""Invitations: tokens from a chat's `/` for a session that is opened when they are first used."""

from ...conversation.events import User
from ...sessions.service import SessionConfig
from ..services import Services
from ..tokens import Claim


def invitation_for(services: Services, user: User | None) -> str:
    """The origin of a token with which this user, and no other, may open its session."""
    return f"invited-{services.tokens.fingerprint(user.id.encode()) if user else ''}"


async def chat_config(services: Services, user: User | None) -> SessionConfig:
    chat = services.chat
    assert chat
    return services.new_config(
        await services.tenants.get(chat.grants.tenant),
        actions=chat.grants.actions,
        media_hosts=chat.grants.media_hosts,
        user=user,
        connected=True,
        chat=chat.has_message_box,
    )


async def is_unopened(services: Services, session_id: str, claim: Claim, user: User | None) -> bool:
    if not (services.chat and claim.origin and claim.origin == invitation_for(services, user)):
        return False
    return await services.sessions.was_never_opened(session_id)


async def open_if_invited(
    services: Services, session_id: str, claim: Claim, user: User | None
) -> None:
    if services.chat and await is_unopened(services, session_id, claim, user):
        services.rate_limiter.admit("visitor", services.chat.grants.tenant)
        config = await chat_config(services, user)
        await services.sessions.open(config, services.chat.opening, session_id)
