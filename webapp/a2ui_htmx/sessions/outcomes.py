"""What came of a viewer's post."""

import logging
from dataclasses import dataclass

from ..protocol.limits import LimitPassed

_NOTICES = {"events_bytes": "session_full", "storageBytes": "storage_full"}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    notice: str | None = None
    """The key of the string that tells the viewer what was refused."""
    action: str | None = None
    """The name of the action that was sent or denied."""
    limit: str | None = None
    """The name of the limit that refused it."""


STALE = Outcome("stale")


def refused_by_limit(session_id: str, passed: LimitPassed) -> Outcome:
    logger.warning("A post to session %s was refused: %s", session_id, passed)
    return Outcome(_NOTICES.get(passed.limit, "too_large"), limit=passed.limit)
