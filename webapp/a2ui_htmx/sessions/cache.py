"""The sessions that this worker has in memory, and their eviction."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .state import Session

_IDLE_SESSIONS_KEPT = 1000


@dataclass(slots=True)
class CacheEntry:
    """A session's lock and listeners in this worker, which outlive an evicted copy of it."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    moved: asyncio.Event = field(default_factory=asyncio.Event)
    """Set, and replaced, when the revision moves."""
    session: Session | None = None
    """`SessionCache.put` and `SessionCache.take` change it."""
    weight: int = 0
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


class SessionCache(dict[str, CacheEntry]):
    def __init__(self) -> None:
        self._idle: OrderedDict[str, float] = OrderedDict()
        """Since when, oldest first."""
        self._loaded: dict[str, OrderedDict[str, None]] = {}
        """For each tenant, the entries that have a session, least recently changed first."""
        self._weights: Counter[str] = Counter()
        self.weight = 0

    @contextmanager
    def hold(self, session_id: str) -> Iterator[CacheEntry]:
        """Keep an entry meanwhile. Its session may still be evicted unless it is locked."""
        cached = self.get(session_id) or self.setdefault(session_id, CacheEntry())
        self._idle.pop(session_id, None)
        cached.users += 1
        try:
            yield cached
        finally:
            cached.users -= 1
            if not cached.users:
                self._release(session_id, cached)

    def put(self, cached: CacheEntry, session: Session) -> None:
        tenant = session.config.tenant
        cached.session, cached.weight = session, session.weight
        self._loaded.setdefault(tenant, OrderedDict())[session.id] = None
        self._weights[tenant] += cached.weight
        self.weight += cached.weight

    def take(self, cached: CacheEntry) -> None:
        """Take an entry's session out of the cache, if it has one."""
        if (session := cached.session) is None:
            return
        tenant = session.config.tenant
        del self._loaded[tenant][session.id]
        self._weights[tenant] -= cached.weight
        if not self._loaded[tenant]:
            del self._loaded[tenant], self._weights[tenant]
        self.weight -= cached.weight
        cached.session, cached.weight = None, 0

    def evict_down_to(self, weight: int) -> None:
        """Evict sessions, always from the tenant that has the most in memory."""
        while self.weight > weight:
            heaviest_first = (self._loaded[tenant] for tenant, _ in self._weights.most_common())
            unlocked = (one for ids in heaviest_first for one in ids if not self[one].lock.locked())
            if (session_id := next(unlocked, None)) is None:
                return
            self._evict(session_id)

    def drop_idle(self, seconds: float) -> None:
        while self._idle and next(iter(self._idle.values())) <= time.monotonic() - seconds:
            self._evict(next(iter(self._idle)))

    def _release(self, session_id: str, cached: CacheEntry) -> None:
        if cached.session is None:
            del self[session_id]
            return
        self._idle[session_id] = time.monotonic()
        if len(self._idle) > _IDLE_SESSIONS_KEPT:
            self._evict(next(iter(self._idle)))

    def _evict(self, session_id: str) -> None:
        self.take(self[session_id])
        if self._idle.pop(session_id, None) is not None:
            del self[session_id]
