"""Applies a document's messages, and says where in its text each fault lies."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from ..protocol.documents import Document, Entry
from ..protocol.paths import parse_path
from ..protocol.values import Json
from ..protocol.versions import KINDS
from .messages import Report, end_turn, receive
from .session import Session

MOST_FINDINGS = 500


class Finding(Struct, frozen=True):
    line: int
    severity: Literal["error", "warning"]
    pointer: str
    """Into the message; empty where the fault is not in one place."""
    code: str
    message: str


def apply_document(
    session: Session, document: Document, entries: Sequence[Entry], *, is_whole: bool = True
) -> list[Finding]:
    """In a stream that `is_whole`, a component that never comes is a fault too."""
    findings: list[Finding] = []
    last_built: dict[str, Entry] = {}
    for entry in entries:
        report = receive(session, [entry.envelope], quiet=True)
        last_built |= dict.fromkeys(report.rebuilt, entry)
        if len(findings) < MOST_FINDINGS:
            findings += _placed(document, entry, report)
    for surface_id, entry in last_built.items() if is_whole else ():
        findings += _placed(document, entry, end_turn(session, [surface_id]))
    return sorted(findings, key=lambda finding: finding.line)


def _placed(document: Document, entry: Entry, report: Report) -> list[Finding]:
    def place(severity: Literal["error", "warning"], error: Json) -> Finding:
        envelope = entry.envelope if isinstance(entry.envelope, dict) else {}
        kind = next((key for key in envelope if key in KINDS), None)
        pointer = f"/{kind}{error['path']}" if kind and error.get("path") else ""
        line = document.line_of(entry, parse_path(pointer))
        return Finding(line, severity, pointer, error["code"], error["message"])

    errors = [place("error", one["error"]) for one in report.errors]
    return errors + [place("warning", one["error"]) for one in report.warnings]
