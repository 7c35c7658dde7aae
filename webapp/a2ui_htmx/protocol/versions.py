"""Chooses the dialect that a message is in. No other package names a version of A2UI."""

from collections.abc import Callable, Iterable

from .diagnostics import Diagnostic, deviation, quote, reject
from .dialects.base import EARLY_MEDIA_TYPE, MEDIA_TYPE
from .dialects.base import Dialect as Dialect
from .dialects.base import Secrets as Secrets
from .dialects.v0_8 import V08
from .dialects.v0_9 import V09
from .dialects.v1_0 import V10
from .messages import CallFunction, Message
from .values import Json, kind_of

_OLDEST = V08("v0.8", EARLY_MEDIA_TYPE)
DEFAULT = V09("v0.9", EARLY_MEDIA_TYPE)
NEWEST = V10("1.0")
DIALECTS: dict[str, Dialect] = {
    one.version: one for one in (V09("v0.9.1"), DEFAULT, V10("v1.0"), NEWEST, _OLDEST)
}
"""By version. An agent that offers several is asked for the first, since v1.0 still changes."""
KINDS = tuple({**V10.grammar, **V08.grammar})
MEDIA_TYPES = (MEDIA_TYPE, EARLY_MEDIA_TYPE)
_ONLY_IN_OLDEST = V08.grammar.keys() - V09.grammar.keys()

envelope = DEFAULT.envelope

DialectOf = Callable[[str], Dialect | None]
"""Gives the dialect of the surface with an id, if there is one."""


def parse(
    envelope: Json, dialect_of: DialectOf, diagnostics: list[Diagnostic]
) -> Message | CallFunction:
    """Read one envelope. Harmless deviations go to `diagnostics`; anything else is rejected."""
    if not isinstance(envelope, dict):
        raise reject((), f"A message must be an object, not {kind_of(envelope)}.")
    written = _written_in(envelope)
    if type(written) is V09:
        return written.parse(envelope, True, diagnostics)  # The usual case needs no look-up.
    if written is None and envelope.get("version") is not None:
        problem = f"Version {quote(envelope['version'])} is not supported; use v0.9 or 1.0."
        raise reject((), problem)
    surface_id, evident = sender_of(envelope, dialect_of)
    dialect = (written or evident) if _ONLY_IN_OLDEST.isdisjoint(envelope) else _OLDEST
    if written is None and dialect is not _OLDEST:
        problem = f"The message has no 'version'; set it to '{dialect.version}'."
        diagnostics.append(deviation((), problem))
    return dialect.parse(envelope, dialect_of(surface_id) is not None, diagnostics)


def sender_of(envelope: Json, dialect_of: DialectOf = lambda _: None) -> tuple[str, Dialect]:
    """The surface id and dialect to answer an envelope with, however broken it is."""
    if not isinstance(envelope, dict):
        return "", DEFAULT
    ids = (body.get("surfaceId") for body in envelope.values() if isinstance(body, dict))
    surface_id = next((one for one in ids if isinstance(one, str)), "")
    evident = DEFAULT if _ONLY_IN_OLDEST.isdisjoint(envelope) else _OLDEST
    return surface_id, dialect_of(surface_id) or _written_in(envelope) or evident


def mask(body: dict[str, Json], secrets: Secrets) -> dict[str, Json]:
    """Copy a message's body with its secrets masked, whatever version it is in or claims."""
    masked = dict(body)
    # The forms of the versions in between are among the newest's.
    for dialect in (NEWEST, _OLDEST):
        dialect.mask(masked, secrets)
    return masked


def required_by(since: Json) -> str | None:
    """The version that a property needs, if its schema's `since` is later than the default."""
    return f"v{since}" if since == NEWEST.version else None


def action_in(message: Json) -> Json:
    """The body of an action in any version; None for another message."""
    return message and (message.get("action") or message.get("userAction"))


def media_type_of(message: Json) -> str:
    """The media type for a message that this server sends."""
    return (_written_in(message) or _OLDEST).media_type


def client_capabilities(catalog_ids: Iterable[str]) -> Json:
    """The value of `a2uiClientCapabilities`."""
    return DEFAULT.capabilities_metadata(list(catalog_ids), "versioned")["a2uiClientCapabilities"]


def _written_in(envelope: dict[str, Json]) -> Dialect | None:
    version = envelope.get("version")
    return DIALECTS.get(version) if isinstance(version, str) else None
