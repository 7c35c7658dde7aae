"""What an agent sends: each message is applied or refused by itself, and answered."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..protocol import v0_9
from ..protocol.faults import Fault, Refusal, deviation, quote
from ..protocol.limits import LimitPassed
from ..protocol.messages import CreateSurface, DeleteSurface, UpdateComponents, UpdateDataModel
from ..protocol.values import ABSENT, Json, nests_deeper
from .metrics import MESSAGES
from .records import Event
from .session import Session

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
    for envelope in envelopes:
        faults: list[Fault] = []
        try:
            _apply(session, envelope, faults, report, connected)
        except Refusal as refusal:
            _answer(session, envelope, refusal.faults, report.errors)
            refused += 1
            continue
        report.accepted += 1
        if faults:
            _answer(session, envelope, [f for f in faults if not f.harmless], report.errors)
            _answer(session, envelope, [f for f in faults if f.harmless], report.warnings)
    if not quiet:
        _ACCEPTED.inc(report.accepted)
        _REFUSED.inc(refused)
        session.uncommitted.events += [Event(one, for_connected=connected) for one in report.errors]
    return report


def end_turn(session: Session, surface_ids: Iterable[str]) -> Report:
    """Warn of the components that these surfaces still wait for."""
    report = Report()
    for tree in filter(None, map(session.view.trees.get, sorted(surface_ids))):
        for component_id in tree.missing_components()[:MOST_REPORTED]:
            problem = f"The component {quote(component_id)} is needed but has not been sent."
            fault = deviation(("components",), problem)
            version = tree.surface.creation.version
            report.warnings.append(v0_9.error_message(version, tree.surface.id, fault))
    return report


def _apply(
    session: Session, envelope: Json | Fault, faults: list[Fault], report: Report, connected: bool
) -> None:
    if isinstance(envelope, Fault):
        raise Refusal(envelope)
    limits = session.terms.limits
    too_deep = nests_deeper(envelope, limits.json_depth)
    message = None if too_deep else v0_9.parse(envelope, faults)
    if isinstance(message, UpdateDataModel) and len(message.path) > 1:
        room = limits.json_depth - len(message.path)
        too_deep = room < 0 or nests_deeper(message.value, room)
    if too_deep or message is None:
        raise LimitPassed(limits, "json_depth", "The message nests too deeply")
    is_removal = isinstance(message, UpdateDataModel) and message.value is ABSENT
    if session.is_full and not (is_removal or isinstance(message, DeleteSurface)):
        raise LimitPassed(limits, "state_bytes", "The session holds too much; delete something")
    if connected and isinstance(message, CreateSurface):
        message.by_connected = True
        # Agents create a surface again after a retry, or in a later turn: the newest stands.
        old = session.view.trees.get(message.surface_id)
        is_sound = message.catalog_id in session.offered and not (faults and session.terms.strict)
        if old and old.surface.creation.by_connected and is_sound:
            session.apply(DeleteSurface(message.surface_id), [])
    session.apply(message, faults)
    if isinstance(message, UpdateComponents):
        report.rebuilt.add(message.surface_id)


def _answer(session: Session, envelope: Json, faults: Iterable[Fault], answers: list[Json]) -> None:
    surface_id, version = v0_9.sender_of(envelope)
    if tree := session.view.trees.get(surface_id):
        version = tree.surface.creation.version
    for fault in list(dict.fromkeys(faults))[: MOST_REPORTED - len(answers)]:
        answers.append(v0_9.error_message(version, surface_id, fault))
