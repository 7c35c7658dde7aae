"""What several transports need for output that arrives in pieces, or more than once."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from pydantic_core import from_json

from ..checkpoints import checkpoint
from ..protocol.limits import LimitPassed, Limits
from ..protocol.values import Json
from ..protocol.weight import weight_of

_GROWTH = 1.02


class Repeats:
    """Lets through what one channel says beyond what any channel has already said."""

    def __init__(self) -> None:
        self._passed: Counter[bytes] = Counter()
        self._heard: defaultdict[str, Counter[bytes]] = defaultdict(Counter)

    def fresh(
        self, channel: str, messages: Iterable[Json], *, cumulative: bool = False
    ) -> list[Json]:
        """A `cumulative` channel says everything again each time."""
        heard, fresh = self._heard[channel], []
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


class Allowance:
    """Bounds what a transport keeps of one turn, as text or as history."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._weight = limits, 0

    def spend(self, value: Json, replaced: Json = None) -> None:
        self._weight += weight_of(value) - (weight_of(replaced) if replaced else 0)
        if self._weight > self._limits.state_bytes:
            raise LimitPassed(self._limits, "state_bytes", "The agent's answer is too large")


class GrowingComponents:
    """Finds the components that are already whole in JSON that is still arriving."""

    def __init__(self) -> None:
        self._length = 0
        self._taken = 0
        self.catalog_id: Json = None
        """The `catalogId` beside them, once it has arrived."""

    def take(self, text: str, within: str | None = None) -> tuple[str, list[Json]]:
        """The surface's id, and the components not taken before. They stand under `within`."""
        # Parsing again only after some growth keeps the total cost linear.
        if len(text) < self._length * _GROWTH:
            return "", []
        self._length = len(text)
        try:
            body = from_json(text, allow_partial=True)
        except ValueError:
            return "", []
        match body.get(within) if within and isinstance(body, dict) else body:
            case {"surfaceId": str(surface_id), "components": [*whole, _], **others}:
                self.catalog_id = others.get("catalogId")
                fresh, self._taken = whole[self._taken :], max(len(whole), self._taken)
                return surface_id, fresh
        return "", []


def _without_version(message: Json) -> Json:
    return {**message, "version": None} if isinstance(message, dict) else message
