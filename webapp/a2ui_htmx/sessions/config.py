"""A session's options: as a host gives them, and as the session keeps them."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from msgspec import Struct, field
from pydantic import AfterValidator, Field

from ..catalog.i18n.locales import known_language, known_timezone
from ..conversation.events import User
from ..protocol.limits import Limits
from ..tenants.settings import check_media_hosts


def _language(tag: str) -> str:
    if known := known_language(tag):
        return known
    raise ValueError("not a known language tag, such as en-US")


def _timezone(name: str) -> str:
    if known := known_timezone(name):
        return known
    raise ValueError("not a known IANA time zone, such as Europe/Vienna")


_Glob = Annotated[str, Field(max_length=200)]
_AS_TUPLE = AfterValidator(tuple)


class SessionOptions(TypedDict, total=False):
    """The body of `POST /api/sessions`, and the arguments of `Client.open_session`.

    Each but `opening` becomes the field of `SessionConfig` with the same name.
    """

    actions: Annotated[Sequence[_Glob], Field(max_length=1000), _AS_TUPLE] | None
    media_hosts: Annotated[
        Sequence[str], Field(max_length=100), _AS_TUPLE, AfterValidator(check_media_hosts)
    ]
    user: User | None
    locale: Annotated[str, AfterValidator(_language)] | None
    timezone: Annotated[str, AfterValidator(_timezone)] | None
    strict: bool
    chat: bool | None
    opening: str | None


class SessionConfig(Struct, frozen=True, kw_only=True):
    """What a session was opened with. It is stored, so a new field needs a default."""

    tenant: str
    actions: tuple[str, ...] | None = None
    """None leaves the grants to the tenant's rules."""
    media_hosts: tuple[str, ...] = ()
    user: User | None = None
    locale: str | None = field(default=None, name="language")
    timezone: str | None = None
    strict: bool = False
    chat: bool = False
    connected: bool = False
    """Whether this server calls an agent for the session."""
    by_host: bool = False
    """Whether a host opened it through the API, with grants that are its own."""
    traced: bool = False
    """Whether its messages are recorded for the studio."""
    is_preview: bool = False
    """Whether it is the studio's own, which this server's pages may frame."""
    limits: Limits = Limits()
    """Kept with the session, so that lowering a limit cannot make a stored one unreadable."""
