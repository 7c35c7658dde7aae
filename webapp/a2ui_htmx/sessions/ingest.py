"""Takes an agent's messages: each is applied or rejected by itself, and reported on."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from msgspec import Struct

from ..checkpoints import checkpoint
from ..conversation.events import OutboxEvent
from ..metrics import MESSAGES
from ..protocol import versions
from ..protocol.diagnostics import Diagnostic, MessageRejected, deviation, quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import (
    CallFunction,
    CreateSurface,
    DeleteSurface,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..protocol.outgoing import ErrorBody, ErrorMessage
from ..protocol.paths import parse_path
from ..protocol.readers import Document, Entry
from ..protocol.values import Json, nests_deeper
from ..protocol.versions import KINDS, Dialect
from .function_calls import run_for_agent
from .outbox import add_event, add_to_trace, require_room
from .state import Session
from .trace import obscured_in

MOST_REPORTED = 100
"""Of errors, and of warnings, for one batch. A model can act on no more."""


_ACCEPTED, _REFUSED = MESSAGES.labels("accepted"), MESSAGES.labels("refused")

MOST_DIAGNOSTICS = 500


@dataclass(slots=True)
class Report:
    accepted: int = 0
    errors: list[ErrorMessage] = field(default_factory=list)
    warnings: list[ErrorMessage] = field(default_factory=list)
    rebuilt: set[str] = field(default_factory=set)
    """The surfaces that were sent components."""
    has_new_surface: bool = False

    def as_json(self) -> dict[str, Json]:
        return {"accepted": self.accepted, "errors": self.errors, "warnings": self.warnings}

    def add(self, other: "Report") -> None:
        self.accepted += other.accepted
        self.errors = (self.errors + other.errors)[:MOST_REPORTED]
        self.warnings = (self.warnings + other.warnings)[:MOST_REPORTED]
        self.rebuilt |= other.rebuilt
        self.has_new_surface |= other.has_new_surface


def receive(
    session: Session,
    envelopes: Iterable[Json | Diagnostic],
    *,
    connected: bool = False,
    quiet: bool = False,
) -> Report:
    """Apply messages one by one. A `Diagnostic` among them stands for text that was not JSON.

    They are from the `connected` agent, or one that calls the API. `quiet` adds no event.
    """
    report, refused = Report(), 0
    session.view.context.matcher.renew()
    for envelope in envelopes:
        checkpoint()
        diagnostics: list[Diagnostic] = []
        errors, warnings = len(report.errors), len(report.warnings)
        try:
            _apply(session, envelope, diagnostics, report, connected)
        except MessageRejected as refusal:
            _answer(session, envelope, refusal.diagnostics, report.errors)
            refused += 1
        else:
            report.accepted += 1
            if diagnostics:
                _answer(
                    session, envelope, [f for f in diagnostics if not f.harmless], report.errors
                )
                _answer(session, envelope, [f for f in diagnostics if f.harmless], report.warnings)
        if session.config.traced and (session.config.is_preview or not quiet):
            _trace(session, envelope, report.errors[errors:], report.warnings[warnings:])
    if not quiet:
        _ACCEPTED.inc(report.accepted)
        _REFUSED.inc(refused)
        # With no room for them, the errors are still in the report.
        with suppress(LimitPassed):
            for error in report.errors:
                require_room(session)
                add_event(session, OutboxEvent(error, for_connected=connected))
    return report


def end_turn(session: Session, surface_ids: Iterable[str]) -> Report:
    """Warn of the components that these surfaces still wait for."""
    report = Report()
    for tree in filter(None, map(session.view.trees.get, sorted(surface_ids))):
        for component_id in tree.missing_components()[:MOST_REPORTED]:
            problem = f"The component {quote(component_id)} is needed but has not been sent."
            diagnostic = deviation(("components",), problem)
            report.warnings.append(tree.surface.dialect.error_message(tree.surface.id, diagnostic))
    return report


def _apply(
    session: Session,
    envelope: Json | Diagnostic,
    diagnostics: list[Diagnostic],
    report: Report,
    connected: bool,
) -> None:
    if isinstance(envelope, Diagnostic):
        raise MessageRejected(envelope)
    limits = session.config.limits
    if nests_deeper(envelope, limits.json_depth):
        raise LimitPassed(limits, "json_depth", "The message nests too deeply")
    message = versions.parse(envelope, partial(_dialect_of, session), diagnostics)
    if type(message) is not DeleteSurface:
        session.storage.require()
    steps = message.messages if type(message) is Together else [message]
    if isinstance(message, CallFunction):
        run_for_agent(session, message, connected=connected)
        return
    for step in steps:
        if type(step) is UpdateDataModel and (len(step.path) > 1 or step is not message):
            room = limits.json_depth - len(step.path)
            if room < 0 or nests_deeper(step.value, room):
                raise LimitPassed(limits, "json_depth", "The data would nest too deeply")
        elif type(step) is CreateSurface:
            if len(step.surface_id) > limits.name_chars:
                raise LimitPassed(limits, "name_chars", "The surface's id is too long")
            step.by_connected = connected
    last_id = session.timeline.last_id
    session.apply(message, diagnostics)
    report.has_new_surface |= session.timeline.last_id > last_id
    report.rebuilt.update(step.surface_id for step in steps if type(step) is UpdateComponents)


def _trace(
    session: Session, envelope: Json, errors: list[ErrorMessage], warnings: list[ErrorMessage]
) -> None:
    is_sound = not (isinstance(envelope, Diagnostic) or nests_deeper(envelope, 100))
    notes: dict[str, Json] = {"errors": errors, "warnings": warnings}
    tree = session.view.trees.get(versions.sender_of(envelope)[0])
    if tree and tree.dependencies.obscured:
        notes["obscured"] = obscured_in(tree)
    add_to_trace(session, "in", envelope if is_sound else None, **notes)


def _dialect_of(session: Session, surface_id: str) -> Dialect | None:
    surface = session.surfaces.get(surface_id)
    return surface.dialect if surface else None


def _answer(
    session: Session, envelope: Json, diagnostics: Iterable[Diagnostic], answers: list[ErrorMessage]
) -> None:
    surface_id, dialect = versions.sender_of(envelope, partial(_dialect_of, session))
    for diagnostic in list(dict.fromkeys(diagnostics))[: MOST_REPORTED - len(answers)]:
        answers.append(dialect.error_message(surface_id, diagnostic))


class LocatedDiagnostic(Struct, frozen=True):
    line: int
    severity: Literal["error", "warning"]
    pointer: str
    """Into the message; empty where the problem is not in one place."""
    code: str
    message: str


def apply_document(
    session: Session, document: Document, entries: Sequence[Entry], *, is_whole: bool = True
) -> list[LocatedDiagnostic]:
    """Apply a file's messages, and give each diagnostic its line.

    If the file `is_whole`, a component that is needed and never comes is reported too.
    """
    diagnostics: list[LocatedDiagnostic] = []
    last_built: dict[str, Entry] = {}
    for entry in entries:
        report = receive(session, [entry.envelope], quiet=True)
        last_built |= dict.fromkeys(report.rebuilt, entry)
        if len(diagnostics) < MOST_DIAGNOSTICS:
            diagnostics += _placed(document, entry, report)
    for surface_id, entry in last_built.items() if is_whole else ():
        diagnostics += _placed(document, entry, end_turn(session, [surface_id]))
    return sorted(diagnostics, key=lambda diagnostic: diagnostic.line)


def _placed(document: Document, entry: Entry, report: Report) -> list[LocatedDiagnostic]:
    def place(severity: Literal["error", "warning"], error: ErrorBody) -> LocatedDiagnostic:
        envelope = entry.envelope if isinstance(entry.envelope, dict) else {}
        kind = next((key for key in envelope if key in KINDS), None)
        pointer = f"/{kind}{error['path']}" if kind and error.get("path") else ""
        line = document.line_of(entry, parse_path(pointer))
        return LocatedDiagnostic(line, severity, pointer, error["code"], error["message"])

    errors = [place("error", one["error"]) for one in report.errors]
    return errors + [place("warning", one["error"]) for one in report.warnings]
