"""What a migration works on."""

from dataclasses import dataclass

from ...protocol.values import Json


@dataclass(frozen=True, slots=True)
class StoredSession:
    """A session as plain JSON, to be changed in place. Today's classes may no longer fit it."""

    snapshot: dict[str, Json]
    journal: list[list[dict[str, Json]]]
    """The changes of each entry that is older than the migration."""
    has_remote_agent: bool
