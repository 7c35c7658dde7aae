"""Helpers for an agent's output that arrives in pieces, or more than once."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from pydantic_core import from_json

from ..checkpoints import checkpoint
from ..protocol.limits import LimitPassed, Limits
from ..protocol.values import Json
from ..protocol.weight import weight_of

_GROWTH = 0.02


class Deduplicator:
    """Drops the messages that an agent repeats on a second channel, such as an artifact.

    A message that comes twice on one channel is meant twice, and passes twice.
    """

    def __init__(self) -> None:
        self._passed: Counter[bytes] = Counter()
        self._heard: defaultdict[str, Counter[bytes]] = defaultdict(Counter)

    def fresh(
        self, channel: str, messages: Iterable[Json], *, cumulative: bool = False
    ) -> list[Json]:
        """The messages to apply. A `cumulative` channel sends everything again each time."""
        heard = self._heard[channel]
        fresh = []
        if cumulative:
            heard.clear()
        for message in messages:
            checkpoint()
            key = blake2b(msgspec.json.encode(_without_version(message), order="sorted")).digest()
            heard[key] += 1
            if heard[key] > self._passed[key]:
                self._passed[key] = heard[key]
                fresh.append(message)
        return fresh


class SizeBudget:
    """Fails a turn once what a transport keeps of it passes the limit `state_bytes`."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._weight = 0

    def spend(self, value: Json, replaced: Json = None) -> None:
        self._weight += weight_of(value) - (weight_of(replaced) if replaced else 0)
        if self._weight > self._limits.state_bytes:
            raise LimitPassed(self._limits, "state_bytes", "The agent's answer is too large")


class PartialComponents:
    """Finds the components that are already whole in JSON that is still arriving."""

    def __init__(self) -> None:
        self._chars_until_due = 0.0
        self._taken = 0
        self.catalog_id: Json = None
        """The `catalogId` beside them, once it has arrived."""

    def is_due(self, new_chars: int) -> bool:
        """Whether the JSON has grown enough to parse again. Waiting keeps the total cost linear."""
        self._chars_until_due -= new_chars
        return self._chars_until_due <= 0

    def take(self, text: str, within: str | None = None) -> tuple[str, list[Json]]:
        """The surface's id and the components not taken before, found under the key `within`."""
        self._chars_until_due = len(text) * _GROWTH
        try:
            body = from_json(text, allow_partial=True)
        except ValueError:
            return "", []
        match body.get(within) if within and isinstance(body, dict) else body:
            case {"surfaceId": str(surface_id), "components": [*whole, _], **others}:
                self.catalog_id = others.get("catalogId")
                fresh = whole[self._taken :]
                self._taken += len(fresh)
                return surface_id, fresh
        return "", []


def _without_version(message: Json) -> Json:
    return {**message, "version": None} if isinstance(message, dict) else message
