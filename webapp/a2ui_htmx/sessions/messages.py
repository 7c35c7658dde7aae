"""What an agent sends: each message is applied or refused by itself, and answered."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ..checkpoints import checkpoint
from ..protocol import versions
from ..protocol.faults import Fault, Refusal, deviation, quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import (
    CallFunction,
    CreateSurface,
    DeleteSurface,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..protocol.values import Json, nests_deeper
from .calls import run_for_agent
from .metrics import MESSAGES
from .outbox import add_event, add_to_trace, require_room
from .records import Event
from .session import Session
from .trace import obscured_in

MOST_REPORTED = 100
"""Of errors, and of warnings, for one batch. A model can act on no more."""


_ACCEPTED, _REFUSED = MESSAGES.labels("accepted"), MESSAGES.labels("refused")


@dataclass(slots=True)
class Report:
    accepted: int = 0
    errors: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)
    rebuilt: set[str] = field(default_factory=set)
    """The surfaces that were sent components."""

    def as_json(self) -> dict[str, Json]:
        return {"accepted": self.accepted, "errors": self.errors, "warnings": self.warnings}

    def add(self, other: "Report") -> None:
        self.accepted += other.accepted
        self.errors = (self.errors + other.errors)[:MOST_REPORTED]
        self.warnings = (self.warnings + other.warnings)[:MOST_REPORTED]
        self.rebuilt |= other.rebuilt


def receive(
    session: Session,
    envelopes: Iterable[Json | Fault],
    *,
    connected: bool = False,
    quiet: bool = False,
) -> Report:
    """A `Fault` among the envelopes stands for text that could not be read.

    They are from the `connected` agent, or one that calls the API. `quiet` adds no event.
    """
    report, refused = Report(), 0
    session.view.stage.matcher.renew()
    for envelope in envelopes:
        checkpoint()
        faults: list[Fault] = []
        errors, warnings = len(report.errors), len(report.warnings)
        try:
            _apply(session, envelope, faults, report, connected)
        except Refusal as refusal:
            _answer(session, envelope, refusal.faults, report.errors)
            refused += 1
        else:
            report.accepted += 1
            if faults:
                _answer(session, envelope, [f for f in faults if not f.harmless], report.errors)
                _answer(session, envelope, [f for f in faults if f.harmless], report.warnings)
        if session.terms.traced and (session.terms.is_preview or not quiet):
            _trace(session, envelope, report.errors[errors:], report.warnings[warnings:])
    if not quiet:
        _ACCEPTED.inc(report.accepted)
        _REFUSED.inc(refused)
        # With no room for them, the errors are still in the report.
        with suppress(LimitPassed):
            for error in report.errors:
                require_room(session)
                add_event(session, Event(error, for_connected=connected))
    return report


def end_turn(session: Session, surface_ids: Iterable[str]) -> Report:
    """Warn of the components that these surfaces still wait for."""
    report = Report()
    for tree in filter(None, map(session.view.trees.get, sorted(surface_ids))):
        for component_id in tree.missing_components()[:MOST_REPORTED]:
            problem = f"The component {quote(component_id)} is needed but has not been sent."
            fault = deviation(("components",), problem)
            version = tree.surface.creation.version
            report.warnings.append(versions.error_message(version, tree.surface.id, fault))
    return report


def _apply(
    session: Session, envelope: Json | Fault, faults: list[Fault], report: Report, connected: bool
) -> None:
    if isinstance(envelope, Fault):
        raise Refusal(envelope)
    limits = session.terms.limits
    if nests_deeper(envelope, limits.json_depth):
        raise LimitPassed(limits, "json_depth", "The message nests too deeply")
    message = versions.parse(envelope, partial(_version_of, session), faults)
    if not isinstance(message, DeleteSurface):
        session.storage.require()
    steps = message.messages if isinstance(message, Together) else [message]
    if isinstance(message, CallFunction):
        run_for_agent(session, message, connected=connected)
        return
    for step in steps:
        if isinstance(step, UpdateDataModel) and (len(step.path) > 1 or step is not message):
            room = limits.json_depth - len(step.path)
            if room < 0 or nests_deeper(step.value, room):
                raise LimitPassed(limits, "json_depth", "The data would nest too deeply")
        elif isinstance(step, CreateSurface):
            if len(step.surface_id) > limits.name_chars:
                raise LimitPassed(limits, "name_chars", "The surface's id is too long")
            step.by_connected = connected
    session.apply(message, faults)
    report.rebuilt.update(step.surface_id for step in steps if isinstance(step, UpdateComponents))


def _trace(session: Session, envelope: Json, errors: list[Json], warnings: list[Json]) -> None:
    is_sound = not (isinstance(envelope, Fault) or nests_deeper(envelope, 100))
    notes: dict[str, Json] = {"errors": errors, "warnings": warnings}
    tree = session.view.trees.get(versions.sender_of(envelope)[0])
    if tree and tree.wiring.obscured:
        notes["obscured"] = obscured_in(tree)
    add_to_trace(session, "in", envelope if is_sound else None, **notes)


def _version_of(session: Session, surface_id: str) -> str | None:
    tree = session.view.trees.get(surface_id)
    return tree.surface.creation.version if tree else None


def _answer(session: Session, envelope: Json, faults: Iterable[Fault], answers: list[Json]) -> None:
    surface_id, version = versions.sender_of(envelope, partial(_version_of, session))
    for fault in list(dict.fromkeys(faults))[: MOST_REPORTED - len(answers)]:
        answers.append(versions.error_message(version, surface_id, fault))
