"""The edge of the protocol: envelopes of any version in, and each surface's own version out."""

from collections.abc import Callable
from datetime import UTC, datetime

from . import v0_8, v0_9, v1_0
from .faults import Fault, Refusal, deviation, invalid, quote, shorten
from .messages import CallFunction, Message
from .values import Json, kind_of

VERSIONS = (*v0_9.VERSIONS, *v1_0.VERSIONS, v0_8.VERSION)
KINDS = tuple({**v1_0.GRAMMAR.bodies, **v0_8.GRAMMAR.bodies})
MEDIA_TYPES = ("application/a2ui+json", "application/json+a2ui")

_ONLY_IN_0_8 = v0_8.GRAMMAR.bodies.keys() - v0_9.GRAMMAR.bodies.keys()
_LONGEST_ERROR_FIELD = 1000

VersionOf = Callable[[str], str | None]
"""Gives the version of the surface with an id, if there is one."""


def parse(envelope: Json, version_of: VersionOf, faults: list[Fault]) -> Message | CallFunction:
    """Read one envelope. Harmless deviations go to `faults`; anything else is refused."""
    if not isinstance(envelope, dict):
        raise Refusal(invalid((), f"A message must be an object, not {kind_of(envelope)}."))
    if (written := envelope.get("version")) in v0_9.VERSIONS:
        return v0_9.parse(envelope, written, faults)
    if written is not None and written not in VERSIONS:
        raise Refusal(invalid((), f"Version {quote(written)} is not supported; use v0.9 or 1.0."))
    surface_id, version = sender_of(envelope, version_of)
    version = written or version
    if version == v0_8.VERSION or not _ONLY_IN_0_8.isdisjoint(envelope):
        return v0_8.parse(envelope, version_of(surface_id) is not None, faults)
    if written is None:
        faults.append(deviation((), f"The message has no 'version'; set it to '{version}'."))
    read = v1_0.parse if version in v1_0.VERSIONS else v0_9.parse
    return read(envelope, version, faults)


def sender_of(envelope: Json, version_of: VersionOf = lambda _: None) -> tuple[str, str]:
    """The surface id and version to answer an envelope with, however broken it is."""
    if not isinstance(envelope, dict):
        return "", VERSIONS[0]
    ids = (body.get("surfaceId") for body in envelope.values() if isinstance(body, dict))
    surface_id = next((one for one in ids if isinstance(one, str)), "")
    evident = VERSIONS[0] if _ONLY_IN_0_8.isdisjoint(envelope) else v0_8.VERSION
    written = envelope.get("version")
    return surface_id, version_of(surface_id) or (written if written in VERSIONS else evident)


def error_message(version: str, surface_id: str, fault: Fault) -> Json:
    error = {"code": fault.code, "surfaceId": surface_id, "message": fault.message}
    if fault.pointer is not None:
        error["path"] = v1_0.marked(fault.pointer) if version in v1_0.VERSIONS else fault.pointer
    # One long key can stand in each of a message's errors.
    error = {name: shorten(text, _LONGEST_ERROR_FIELD) for name, text in error.items()}
    return {"error": error} if version == v0_8.VERSION else {"version": version, "error": error}


def timestamp(now: datetime) -> str:
    return now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def action_message(version: str, action: Json) -> Json:
    return (
        {"userAction": action}
        if version == v0_8.VERSION
        else {"version": version, "action": action}
    )


def action_in(message: Json) -> Json:
    """The body of an action in any version; None for another message."""
    return message and (message.get("action") or message.get("userAction"))


def call_message(version: str, surface_id: str, call_id: str, call: Json) -> Json:
    body = {"surfaceId": surface_id, "functionCallId": call_id, "callFunction": call}
    return {"version": version, "callAgentFunction": body}


def response_message(call: CallFunction, **outcome: Json) -> Json:
    response = {"functionCallId": call.call_id, **outcome}
    return {"version": call.version, "rendererFunctionResponse": response}


def data_model_metadata(version: str, models: dict[str, Json]) -> Json:
    # The schema has no place for a model whose root is not an object.
    surfaces = {name: model for name, model in models.items() if isinstance(model, dict)}
    key = "a2uiRendererDataModel" if version in v1_0.VERSIONS else "a2uiClientDataModel"
    return {key: {"version": version, "surfaces": surfaces}} if surfaces else {}
