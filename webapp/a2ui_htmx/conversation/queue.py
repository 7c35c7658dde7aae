"""The turns that wait for a session's connected agent, which gets one at a time, in order."""

import secrets

from msgspec import Struct, field

from .events import OutboxEvent


class Delivery(Struct, kw_only=True):
    """One turn. Its id stays the same when it is tried again."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    event: OutboxEvent
    retries: int = 0
    """How many turns of errors have led to this one."""
    item_id: int = 0
    """The viewer's message on the timeline, if this turn is for one."""


class DeliveryQueue(Struct, tag="deliveries"):
    """The deliveries, and how the first stands. As a change, it replaces the session's queue."""

    queue: list[Delivery] = []
    started: bool = False
    """Whether the agent may already have acted on the first."""
    failure: str | None = None
    """The key of the string that tells the viewer how the first failed."""

    @property
    def current_id(self) -> str:
        return self.queue[0].id if self.queue else ""

    @property
    def is_waiting(self) -> bool:
        """Whether there is something for a worker to deliver."""
        return bool(self.queue) and self.failure is None

    def is_current(self, delivery_id: str) -> bool:
        return bool(self.queue) and self.current_id == delivery_id

    def without_current(self) -> "DeliveryQueue":
        return DeliveryQueue(self.queue[1:])
