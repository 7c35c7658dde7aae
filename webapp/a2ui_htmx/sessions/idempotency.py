"""Makes a request with an `Idempotency-Key` safe to send again, even if it was cut off.

The receipt is committed with each batch, and says how many of the request's messages are done.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from ..checkpoints import checkpoint
from ..exceptions import KeyReused, TooMany
from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import QuotaReached
from ..protocol.values import Json
from .ingest import Report, receive
from .records import Receipt
from .state import Session


@dataclass(frozen=True, slots=True)
class Progress:
    """How far into its body one attempt is."""

    key: str
    count: int = 0
    digest: bytes = b""


def receive_once(
    session: Session, envelopes: Sequence[Json | Diagnostic], progress: Progress
) -> tuple[Report, Progress] | KeyReused | TooMany:
    """Apply the messages that no earlier attempt applied, and report on those too.

    A refusal is returned, since an exception would cost the worker its copy of the session.
    """
    receipt = session.receipts.get(progress.key) or Receipt(progress.key)
    count, digest, report, fresh = progress.count, progress.digest, Report(), []
    for envelope in envelopes:
        checkpoint()
        if isinstance(envelope, Diagnostic):
            # A line that was cut off may be whole this time, so it is no part of the receipt.
            report.add(receive(session, [envelope], quiet=0 < receipt.count >= count))
            continue
        count, digest = count + 1, _extend(digest, envelope)
        if count > receipt.count:
            fresh.append(envelope)
        elif count == receipt.count:
            if digest != receipt.digest:
                return KeyReused()
            report.add(Report(receipt.accepted, receipt.errors, receipt.warnings))
    if fresh:
        try:
            session.storage.require()
        except QuotaReached as reached:
            return TooMany(str(reached))  # A receipt would take room, and outlast the refusal.
        report.add(new := receive(session, fresh))
        total = Report(receipt.accepted, receipt.errors, receipt.warnings)
        total.add(new)
        session.apply(
            Receipt(progress.key, count, digest, total.accepted, total.errors, total.warnings)
        )
    return report, Progress(progress.key, count, digest)


def is_caught_up(session: Session, progress: Progress) -> bool:
    return (
        progress.key not in session.receipts
        or session.receipts[progress.key].count <= progress.count
    )


def _extend(digest: bytes, envelope: Json) -> bytes:
    return hashlib.blake2b(digest + msgspec.json.encode(envelope), digest_size=12).digest()
