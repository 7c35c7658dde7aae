"""What every version's envelope has in common: one kind, and a body of typed fields."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .faults import Fault, Refusal, deviation, invalid, quote, suggest
from .values import Json, kind_of


@dataclass(frozen=True, slots=True)
class Grammar:
    bodies: Mapping[str, Mapping[str, str | None]]
    """For each kind of message, each field's JSON type. None takes any, and `!` is required."""

    def read(self, envelope: dict[str, Json], faults: list[Fault]) -> tuple[str, dict[str, Json]]:
        """The kind, and the known fields. Harmless deviations go to `faults`."""
        kind = _kind(envelope, self.bodies, faults)
        return kind, _body(kind, envelope[kind], self.bodies[kind], faults)


def _kind(envelope: dict[str, Json], known: Collection[str], faults: list[Fault]) -> str:
    kinds = [key for key in envelope if key in known]
    others = [key for key in envelope if key not in known and key != "version"]
    if len(kinds) != 1:
        hint = suggest(others[0], known) if others and not kinds else ""
        raise Refusal(invalid((), f"A message needs exactly one of {', '.join(known)}.{hint}"))
    for key in others:
        faults.append(deviation((), f"A message has no key {quote(key)}."))
    return kinds[0]


def _body(
    kind: str, body: Json, fields: Mapping[str, str | None], faults: list[Fault]
) -> dict[str, Json]:
    if not isinstance(body, dict):
        raise Refusal(invalid((), f"'{kind}' must be an object, not {kind_of(body)}."))
    known = {}
    for name, value in body.items():
        if name not in fields:
            hint = suggest(name, fields)
            faults.append(deviation((name,), f"{kind} has no field {quote(name)}.{hint}"))
        elif (wanted := fields[name]) is None or wanted.rstrip("!") == kind_of(value):
            known[name] = value
        elif value is None and not wanted.endswith("!"):
            faults.append(deviation((name,), f"Leave '{name}' out instead of sending null."))
        else:
            problem = f"'{name}' must be of type {wanted.rstrip('!')}, not {kind_of(value)}."
            raise Refusal(invalid((name,), problem))
    for name, wanted in fields.items():
        if name not in known and wanted and wanted.endswith("!"):
            raise Refusal(invalid((name,), f"{kind} needs '{name}'."))
    if kind == "updateDataModel" and "value" not in known and len(known) < len(body):
        # Without this, a misspelt "value" would be read as an order to erase the data.
        raise Refusal(invalid(("value",), "Put the new data in 'value'."), *faults)
    if known.get("components") == []:
        faults.append(deviation(("components",), "Send at least one component."))
    return known
