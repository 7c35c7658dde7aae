"""Counts what a session has in the store, and says when a snapshot is to replace its journal.

Drafts are counted apart, so that they decide neither an agent's quota nor, which it could time,
when its messages are compacted.
"""

from msgspec import Struct, field

from ..protocol.weight import CHARACTER

# Compacting only once the journal outweighs the state keeps the cost per change constant.
_LIGHTEST_COMPACTED = 256 * 1024


class Tally(Struct):
    """The weight of one kind of stored change. It is part of the stored format."""

    earlier: int = 0
    """Of the last snapshot, and of the journal before it, which the store keeps for one more."""
    recent: int = 0
    """Of the journal since."""

    @property
    def size(self) -> int:
        """An upper estimate of its bytes."""
        return (self.earlier + self.recent) // CHARACTER

    def outweighs(self, state_weight: int) -> bool:
        return self.recent > max(state_weight, _LIGHTEST_COMPACTED)

    def compact(self, state_weight: int) -> None:
        self.earlier, self.recent = state_weight + self.recent, 0


class JournalSize(Struct):
    sent: Tally = field(default_factory=Tally)
    drafts: Tally = field(default_factory=Tally)

    def is_due(self, sent_weight: int, drafts_weight: int) -> bool:
        """Whether a snapshot with these weights is to replace the journal."""
        sent, drafts = self.sent, self.drafts
        return sent.outweighs(sent_weight) or drafts.outweighs(sent_weight + drafts_weight)

    def count_snapshot(self, sent_weight: int, drafts_weight: int) -> None:
        if self.sent.outweighs(sent_weight):
            self.sent.compact(sent_weight)
        self.drafts.compact(drafts_weight)
