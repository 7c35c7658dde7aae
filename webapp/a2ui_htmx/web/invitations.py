"""A link or pass from the chat's `/` may name a session that has not been opened yet."""

from ..sessions.records import Terms, User
from .services import Services
from .tokens import Claim


def invitation_for(services: Services, user: User | None) -> str:
    """The origin of a token with which this user, and no other, may open its session."""
    return f"invited-{services.tokens.fingerprint(user.id.encode()) if user else ''}"


async def chat_terms(services: Services, user: User | None) -> Terms:
    door = services.door
    assert door
    return services.terms(
        await services.tenants.get(door.grants.tenant),
        actions=door.grants.actions,
        media_hosts=door.grants.media_hosts,
        user=user,
        connected=True,
        chat=door.chat,
    )


async def is_unopened(services: Services, session_id: str, claim: Claim, user: User | None) -> bool:
    if not (services.door and claim.origin and claim.origin == invitation_for(services, user)):
        return False
    return await services.sessions.was_never_opened(session_id)


async def open_if_invited(
    services: Services, session_id: str, claim: Claim, user: User | None
) -> None:
    if services.door and await is_unopened(services, session_id, claim, user):
        services.throttle.admit("visitor", services.door.grants.tenant)
        terms = await chat_terms(services, user)
        await services.sessions.open(terms, services.door.opening, session_id)
