"""Writes and reads the entries of a session's journal."""

from dataclasses import dataclass, field

import msgspec

from ..protocol.weight import text_weight
from ..stores.base import FORMAT_VERSION
from .records import Change, JournalEntry

_split_entry = msgspec.json.Decoder(JournalEntry[msgspec.Raw]).decode
decode_change = msgspec.json.Decoder(Change).decode


def read_entry(text: bytes) -> list[tuple[Change, int]]:
    """The changes of a journal entry, each with its weight."""
    return [(decode_change(one), text_weight(bytes(one))) for one in _split_entry(text).changes]


@dataclass(slots=True)
class Uncommitted:
    """What must reach the store in one transaction before anyone may see its effects, as JSON."""

    changes: list[bytes] = field(default_factory=list)
    events: list[bytes] = field(default_factory=list)
    audit: list[bytes] = field(default_factory=list)
    outbox_bytes: int = 0
    """Of the events and audit entries, which a short message can make large."""

    def journal_entry(self) -> bytes:
        return b"[%d,[%b]]" % (FORMAT_VERSION, b",".join(self.changes))
