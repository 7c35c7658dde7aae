"""Which sessions this worker has in memory."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .session import Session

_IDLE_SESSIONS_KEPT = 1000
_IDLE_INSTANCES_KEPT = 500_000


@dataclass(slots=True)
class Seat:
    """A session's place in this worker. It outlives a copy of the session that had to go."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    """Set, and replaced, when the revision moves."""
    session: Session | None = None
    heard: float = 0
    """The latest revision that another worker is known to have made."""
    is_suspect: bool = False
    """Whether the store was out of reach, and may have lost what the copy has."""
    users: int = 0
    pages: int = 0
    streams: int = 0

    def announce(self) -> None:
        self.moved.set()
        self.moved = asyncio.Event()


class Seats(dict[str, Seat]):
    def __init__(self) -> None:
        self._idle: OrderedDict[str, tuple[float, int]] = OrderedDict()
        """Since when, and how many instances, oldest first."""
        self._idle_instances = 0

    @contextmanager
    def hold(self, session_id: str) -> Iterator[Seat]:
        """While it is held, the session stays in memory."""
        seat = self.get(session_id) or self.setdefault(session_id, Seat())
        self._idle_instances -= self._idle.pop(session_id, (0, 0))[1]
        seat.users += 1
        try:
            yield seat
        finally:
            seat.users -= 1
            if not seat.users:
                self._release(session_id, seat)

    def drop_idle(self, seconds: float) -> None:
        while self._idle and next(iter(self._idle.values()))[0] <= time.monotonic() - seconds:
            self._drop_oldest()

    def _release(self, session_id: str, seat: Seat) -> None:
        if seat.session is None:
            del self[session_id]
            return
        size = len(seat.session.view.stage.instances)
        self._idle[session_id] = (time.monotonic(), size)
        self._idle_instances += size
        while len(self._idle) > _IDLE_SESSIONS_KEPT or self._idle_instances > _IDLE_INSTANCES_KEPT:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        session_id, (_, size) = self._idle.popitem(last=False)
        self._idle_instances -= size
        del self[session_id]
