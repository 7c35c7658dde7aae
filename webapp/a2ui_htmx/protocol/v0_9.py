"""The adapter for A2UI v0.9 and v0.9.1: envelopes in, envelopes out."""

from datetime import UTC, datetime

from .faults import Fault, Refusal, deviation, invalid, quote, suggest
from .messages import CreateSurface, DeleteSurface, Message, UpdateComponents, UpdateDataModel
from .paths import parse_path
from .values import ABSENT, Json, kind_of

VERSIONS = ("v0.9", "v0.9.1")
MEDIA_TYPES = ("application/a2ui+json", "application/json+a2ui")

# For each kind of message, the JSON type of each field of its body; None takes any.
_BODIES: dict[str, dict[str, str | None]] = {
    "createSurface": {
        "surfaceId": "string",
        "catalogId": "string",
        "theme": "object",
        "sendDataModel": "boolean",
    },
    "updateComponents": {"surfaceId": "string", "components": "array"},
    "updateDataModel": {"surfaceId": "string", "path": "string", "value": None},
    "deleteSurface": {"surfaceId": "string"},
}
_REQUIRED = {"surfaceId", "catalogId", "components"}

KINDS = tuple(_BODIES)


def parse(envelope: Json, faults: list[Fault]) -> Message:
    """Read one envelope. Harmless deviations go to `faults`; anything else is refused."""
    kind = _kind(envelope, faults)
    version = _version(envelope, faults)
    body = _body(kind, envelope[kind], faults)
    surface_id = body["surfaceId"]
    match kind:
        case "createSurface":
            theme, send_data_model = body.get("theme", {}), body.get("sendDataModel", False)
            return CreateSurface(surface_id, version, body["catalogId"], theme, send_data_model)
        case "updateComponents":
            if not body["components"]:
                faults.append(deviation(("components",), "Send at least one component."))
            return UpdateComponents(surface_id, body["components"])
        case "updateDataModel":
            path = parse_path(body.get("path", "/"))
            return UpdateDataModel(surface_id, path, body.get("value", ABSENT))
        case _:
            return DeleteSurface(surface_id)


def sender_of(envelope: Json) -> tuple[str, str]:
    """The surface id and version to answer an envelope with, however broken it is."""
    if not isinstance(envelope, dict):
        return "", VERSIONS[0]
    ids = (body.get("surfaceId") for body in envelope.values() if isinstance(body, dict))
    version = envelope.get("version")
    return (
        next((surface_id for surface_id in ids if isinstance(surface_id, str)), ""),
        version if version in VERSIONS else VERSIONS[0],
    )


def envelope(kind: str, surface_id: str, **body: Json) -> Json:
    return {"version": VERSIONS[0], kind: {"surfaceId": surface_id, **body}}


def error_message(version: str, surface_id: str, fault: Fault) -> Json:
    error = {"code": fault.code, "surfaceId": surface_id, "message": fault.message}
    if fault.pointer is not None:
        error["path"] = fault.pointer
    return {"version": version, "error": error}


def action_message(
    version: str, surface_id: str, component_id: str, name: str, context: Json, now: datetime
) -> Json:
    timestamp = now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {
        "version": version,
        "action": {
            "name": name,
            "surfaceId": surface_id,
            "sourceComponentId": component_id,
            "timestamp": timestamp,
            "context": context,
        },
    }


def data_model_metadata(version: str, models: dict[str, Json]) -> Json:
    # The schema has no place for a model whose root is not an object.
    surfaces = {name: model for name, model in models.items() if isinstance(model, dict)}
    return {"a2uiClientDataModel": {"version": version, "surfaces": surfaces}} if surfaces else {}


def _kind(envelope: Json, faults: list[Fault]) -> str:
    if not isinstance(envelope, dict):
        raise Refusal(invalid((), f"A message must be an object, not {kind_of(envelope)}."))
    kinds = [key for key in envelope if key in _BODIES]
    others = [key for key in envelope if key not in _BODIES and key != "version"]
    if len(kinds) != 1:
        hint = suggest(others[0], KINDS) if others and not kinds else ""
        raise Refusal(invalid((), f"A message needs exactly one of {', '.join(KINDS)}.{hint}"))
    faults.extend(deviation((), f"A message has no key {quote(key)}.") for key in others)
    return str(kinds[0])


def _version(envelope: dict[str, Json], faults: list[Fault]) -> str:
    version = envelope.get("version")
    if version is None:
        faults.append(deviation((), f"The message has no 'version'; set it to '{VERSIONS[0]}'."))
        return VERSIONS[0]
    if version not in VERSIONS:
        supported = " or ".join(VERSIONS)
        raise Refusal(invalid((), f"Version {quote(version)} is not supported; use {supported}."))
    return str(version)


def _body(kind: str, body: Json, faults: list[Fault]) -> dict[str, Json]:
    if not isinstance(body, dict):
        raise Refusal(invalid((), f"'{kind}' must be an object, not {kind_of(body)}."))
    fields = _BODIES[kind]
    known = {}
    for name, value in body.items():
        if name not in fields:
            hint = suggest(name, fields)
            faults.append(deviation((name,), f"{kind} has no field {quote(name)}.{hint}"))
        elif fields[name] in (None, kind_of(value)):
            known[name] = value
        elif value is None and name not in _REQUIRED:
            faults.append(deviation((name,), f"Leave '{name}' out instead of sending null."))
        else:
            problem = f"'{name}' must be of type {fields[name]}, not {kind_of(value)}."
            raise Refusal(invalid((name,), problem))
    for name in fields:
        if name in _REQUIRED and name not in known:
            raise Refusal(invalid((name,), f"{kind} needs '{name}'."))
    if kind == "updateDataModel" and "value" not in known and len(known) < len(body):
        # Without this, a misspelt "value" would be read as an order to erase the data.
        raise Refusal(invalid(("value",), "Put the new data in 'value'."), *faults)
    return known
