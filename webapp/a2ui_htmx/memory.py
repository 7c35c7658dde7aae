"""A worker's memory budget, kept by evicting sessions from its cache and then by refusing work."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

from .exceptions import TooMany

K = TypeVar("K")

# Of what other tenants have left, so that something is always left for the next.
_TENANT_SHARE = 3 / 4
_TRANSFER_SHARE = 1 / 4
_TOO_SMALL_TO_COUNT = 64 * 1024


class MemoryBudget:
    def __init__(self, limit: int, evict_down_to: Callable[[int], None]) -> None:
        """`evict_down_to` shrinks the cache of sessions to a weight."""
        self._limit = limit
        self._evict_down_to = evict_down_to
        self.reserved = 0
        self._by_tenant: Counter[str] = Counter()
        self._by_session: Counter[tuple[str, str]] = Counter()
        self._in_transfer: Counter[tuple[str, str]] = Counter()

    def for_work(self, tenant: str, session_id: str) -> "Reservation":
        """Start a reservation for a session that is being loaded or changed."""
        return Reservation(self, (tenant, session_id), is_transfer=False)

    def for_transfer(self, tenant: str, session_id: str = "") -> "Reservation":
        """Start a reservation for a body, which a slow peer may leave here for a while."""
        return Reservation(self, (tenant, session_id), is_transfer=True)

    def trim(self) -> None:
        self._evict_down_to(self._limit - self.reserved)

    def _change(self, reservation: "Reservation", more: int) -> None:
        owner = reservation.owner
        if more > 0 and not self._has_room(reservation, more):
            limit = f"the limit 'memory_bytes' is {self._limit:,}"
            raise TooMany(f"The server is short of memory, so try again shortly: {limit}.")
        self.reserved += more
        _add(self._by_tenant, owner[0], more)
        _add(self._by_session, owner, more)
        if reservation.is_transfer:
            _add(self._in_transfer, owner, more)
        self.trim()

    def _has_room(self, reservation: "Reservation", more: int) -> bool:
        """Whether a reservation may grow. On a worker that does nothing else, it always may."""
        owner, transfers = reservation.owner, self._in_transfer[reservation.owner]
        has_company = reservation.is_transfer and transfers > reservation.size
        if has_company and transfers + more > self._limit * _TRANSFER_SHARE:
            return False
        if self.reserved == self._by_session[owner]:
            return True
        own = self._by_tenant[owner[0]]
        return own + more <= (self._limit - (self.reserved - own)) * _TENANT_SHARE


@dataclass(slots=True)
class Reservation:
    """Memory that cannot be evicted. As a context manager, it is given back at the end."""

    _budget: MemoryBudget
    owner: tuple[str, str]
    is_transfer: bool
    size: int = 0

    def resize(self, size: int) -> None:
        """Reserve this many bytes in all, or raise `TooMany`."""
        size = size if size > _TOO_SMALL_TO_COUNT else 0
        if size != self.size:
            self._budget._change(self, size - self.size)
            self.size = size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)


def _add(counter: Counter[K], key: K, more: int) -> None:
    counter[key] += more
    if not counter[key]:
        del counter[key]
