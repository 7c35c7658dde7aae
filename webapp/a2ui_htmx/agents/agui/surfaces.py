"""Applies an AG-UI run's A2UI once, in however many forms it comes."""

from dataclasses import dataclass, field
from functools import partial

from ...protocol import versions
from ...protocol.values import Json
from ..streaming import Repeats
from ..turn import Turn


@dataclass(slots=True)
class _Made:
    terms: Json
    is_implied: bool
    updates: list[Json] = field(default_factory=list)


class Surfaces:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._made: dict[str, _Made] = {}
        self._repeats = Repeats()

    async def imply(self, surface_id: str, catalog_id: Json) -> None:
        """A tool's arguments hold no creation, so one stands in until the agent sends its own."""
        made = self._made.get(surface_id)
        if made and not (made.is_implied and catalog_id):
            return
        catalog_id = catalog_id or self._turn.catalog_ids[0]
        creation = versions.envelope("createSurface", surface_id, catalogId=catalog_id)
        if made is None or made.terms != _terms(creation):
            self._made[surface_id] = _Made(_terms(creation), is_implied=True)
            await self._turn.send(creation)

    async def apply(self, channel: str, messages: list[Json], *, cumulative: bool = False) -> None:
        fresh = partial(self._repeats.fresh, channel, messages, cumulative=cumulative)
        for message in await self._turn.in_thread(fresh):
            surface_id, _ = versions.sender_of(message)
            if "createSurface" in message:
                await self._create(surface_id, message)
                continue
            if "deleteSurface" in message:
                self._made.pop(surface_id, None)
            elif made := self._made.get(surface_id):
                made.updates.append(message)
            await self._turn.send(message)

    async def _create(self, surface_id: str, creation: Json) -> None:
        old = self._made.get(surface_id)
        updates = old.updates if old else []
        self._made[surface_id] = _Made(_terms(creation), is_implied=False, updates=updates)
        if old and old.terms == _terms(creation):
            return
        if old:
            # The updates are judged again, under the catalog that the agent meant.
            report = self._turn.report
            report.errors = [
                one for one in report.errors if versions.sender_of(one)[0] != surface_id
            ]
        # A creation empties the surface, and the agent's own copies will be taken for repeats.
        await self._turn.send(creation, *updates)


def _terms(creation: Json) -> Json:
    """Each form spells a creation in its own way, with or without the defaults."""
    body = creation["createSurface"]
    return {key: value for key, value in body.items() if value} if isinstance(body, dict) else body
