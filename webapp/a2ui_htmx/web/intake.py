"""Turns an agent's bytes into messages, within the worker's memory budget."""

from collections.abc import Callable, Iterable
from typing import Self

from starlette.requests import HTTPConnection

from ..protocol.faults import Fault
from ..protocol.limits import LimitPassed, Limits
from ..protocol.reader import MessageReader
from ..protocol.values import Json
from ..protocol.weight import HEAVIEST_BYTE, text_weight
from ..scheduler import QUICK_BYTES
from .backpressure import owner_of
from .services import services_of


class Intake:
    """One body of messages. What it returns stays reserved until it is next called, or left."""

    def __init__(self, connection: HTTPConnection, limits: Limits) -> None:
        keeper, owner = services_of(connection).sessions.keeper, owner_of(connection)
        self.reader = MessageReader(limits)
        self._scheduler, self._tenant = keeper.scheduler, owner[0]
        self._reservation = keeper.memory.for_transfer(*owner)
        self._limits = limits
        self._weight = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reservation.resize(0)

    async def feed(self, chunk: bytes) -> list[Json | Fault]:
        self._reserve(chunk)
        return await self._read(lambda: self.reader.feed(chunk), len(chunk))

    async def close(self, last_chunk: bytes = b"") -> list[Json | Fault]:
        self._reserve(last_chunk)
        reader = self.reader
        if last_chunk and self._weight > self._limits.state_bytes:
            # Its lines would all be decoded at once, unlike those of a body that streams.
            return [LimitPassed(self._limits, "state_bytes", "The frame is too large").fault]
        return await self._read(
            lambda: (*reader.feed(last_chunk), *reader.close()), len(last_chunk)
        )

    def release_applied(self) -> None:
        """Give back all but the share of the message that has only begun to arrive."""
        self._reserve(b"")

    def _reserve(self, chunk: bytes) -> None:
        unfinished = min(self._weight, HEAVIEST_BYTE * self.reader.unfinished_bytes)
        self._weight = unfinished + text_weight(chunk)
        # What is heavier than this is refused without being decoded.
        self._reservation.resize(min(self._weight, self._limits.state_bytes))

    async def _read(
        self, read: Callable[[], Iterable[Json | Fault]], length: int
    ) -> list[Json | Fault]:
        is_large = length + self.reader.unfinished_bytes > QUICK_BYTES
        return await self._scheduler.run_if_large(self._tenant, lambda: list(read()), is_large)
