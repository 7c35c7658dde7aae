"""Applies an AG-UI run's A2UI once, in however many forms it comes."""

from dataclasses import dataclass, field
from functools import partial

from ...protocol import versions
from ...protocol.values import Json
from ..streaming import Deduplicator
from ..turn import Turn


@dataclass(slots=True)
class _Surface:
    options: Json
    is_implied: bool
    updates: list[Json] = field(default_factory=list)


class RunSurfaces:
    """The surfaces that one run has created."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._surfaces: dict[str, _Surface] = {}
        self._deduplicator = Deduplicator()

    async def imply(self, surface_id: str, catalog_id: Json) -> None:
        """Create the surface that a tool's arguments fill, until the agent creates it itself."""
        surface = self._surfaces.get(surface_id)
        if surface and not (surface.is_implied and catalog_id):
            return
        catalog_id = catalog_id or self._turn.catalog_ids[0]
        creation = versions.envelope("createSurface", surface_id, catalogId=catalog_id)
        if surface is None or surface.options != _options(creation):
            self._surfaces[surface_id] = _Surface(_options(creation), is_implied=True)
            await self._turn.send(creation)

    async def apply(self, channel: str, messages: list[Json], *, cumulative: bool = False) -> None:
        fresh = partial(self._deduplicator.fresh, channel, messages, cumulative=cumulative)
        for message in await self._turn.in_thread(fresh):
            surface_id, _ = versions.sender_of(message)
            if "createSurface" in message:
                await self._create(surface_id, message)
                continue
            if "deleteSurface" in message:
                self._surfaces.pop(surface_id, None)
            elif surface := self._surfaces.get(surface_id):
                surface.updates.append(message)
            await self._turn.send(message)

    async def _create(self, surface_id: str, creation: Json) -> None:
        old = self._surfaces.get(surface_id)
        updates = old.updates if old else []
        self._surfaces[surface_id] = _Surface(_options(creation), is_implied=False, updates=updates)
        if old and old.options == _options(creation):
            return
        if old:
            # The updates are judged again, under the catalog that the agent meant.
            report = self._turn.report
            report.errors = [
                one for one in report.errors if versions.sender_of(one)[0] != surface_id
            ]
        # A creation empties the surface, and the agent's own copies will be taken for repeats.
        await self._turn.send(creation, *updates)


def _options(creation: Json) -> Json:
    """A creation's fields less the empty ones, which some forms spell out and others omit."""
    body = creation["createSurface"]
    return {key: value for key, value in body.items() if value} if isinstance(body, dict) else body
