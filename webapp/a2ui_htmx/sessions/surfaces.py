"""A session's surfaces, and the changes that create, update and delete them."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..catalog.catalog import Catalog
from ..protocol.diagnostics import Diagnostic, MessageRejected, invalid, quote, suggest
from ..protocol.messages import (
    Answer,
    CreateSurface,
    DeleteSurface,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..protocol.values import ABSENT
from ..protocol.versions import DIALECTS
from ..render.compiled_catalog import BASIC, CompiledCatalog
from ..render.view import View
from ..surface.data import lookup
from ..surface.drafts import private_path
from ..surface.state import Invalidation, Surface, SurfaceRecord
from ..surface.undo import Undo
from .records import Asked, Edit, Matched, Sent, SetState, SurfaceChange, Touch

PRESSED_CALL = "press-"
"""Starts the id of a call that a press made. Nothing waits for its answer."""


class Surfaces(dict[str, Surface]):
    """The surfaces by id. It tells the view what each change has put out of date."""

    def __init__(self, view: View, catalogs: Mapping[str, CompiledCatalog]) -> None:
        self.catalogs = dict(catalogs)
        """By version, each catalog that a surface uses."""
        self.offered: Mapping[str, CompiledCatalog] = {}
        """By catalog id, those that a new surface may use."""
        self.sending_data: dict[str, Surface] = {}
        """Those with `sendDataModel`."""
        self.weight = 0
        self.drafts_weight = 0
        self._weights: dict[str, tuple[int, int]] = {}
        self._view = view

    def restore(self, record: SurfaceRecord) -> None:
        self._add(surface := Surface.restore(record, self._catalog, self._view.context, []))
        self.weigh(surface.id)

    def target_of(self, change: SurfaceChange) -> str | None:
        """The id of the surface that a change is for; None for an answer that nothing awaits."""
        if isinstance(change, Together):
            return self.target_of(change.messages[0]) if change.messages else None
        if not isinstance(change, Answer):
            return change.surface_id
        if change.call_id.startswith(PRESSED_CALL):
            return None
        for surface in reversed(self.values()):
            if change.call_id in surface.answers:
                return surface.id
        problem = f"No call has the id {quote(change.call_id)}."
        raise MessageRejected(invalid(("functionCallId",), problem))

    def pin_catalogs(self, change: SurfaceChange) -> None:
        """Write into a message the present version of each catalog that it names."""
        match change:
            case Together(steps):
                for step in steps:
                    self.pin_catalogs(step)
            case UpdateComponents(catalog_versions=named) if named:
                known = (one for one in named if one in self.offered)
                change.catalog_versions = {one: self._pin(one) for one in known}
            case CreateSurface(catalog_id=catalog_id):
                has_none = not catalog_id and DIALECTS[change.version].mixes_catalogs
                change.catalog_version = self._pin(BASIC if has_none else catalog_id)

    def apply(
        self,
        surface_id: str,
        change: SurfaceChange,
        serial: int,
        undo: Undo,
        diagnostics: list[Diagnostic],
    ) -> None:
        """Make a change, or raise `MessageRejected`. `serial` is for a surface that it creates."""
        for step in change.messages if type(change) is Together else [change]:
            if type(step) is CreateSurface:
                self._create(step, serial, undo, diagnostics)
            elif type(step) is DeleteSurface:
                self._remove(self._existing(surface_id), undo)
            else:
                invalidation = self._update(self._existing(surface_id), step, undo, diagnostics)
                self._view.invalidate(surface_id, invalidation)
                undo.later(self._view.invalidate, surface_id, invalidation)
        self.weigh(surface_id)

    def weigh(self, surface_id: str) -> None:
        """Bring the totals up to date after a change to one surface."""
        weight, drafts_weight = self._weights.pop(surface_id, (0, 0))
        self.weight -= weight
        self.drafts_weight -= drafts_weight
        if surface := self.get(surface_id):
            self._weights[surface_id] = (surface.weight, surface.drafts.weight)
            self.weight += surface.weight
            self.drafts_weight += surface.drafts.weight

    def _update(
        self, surface: Surface, change: SurfaceChange, undo: Undo, diagnostics: list[Diagnostic]
    ) -> Invalidation:
        stale = Invalidation()
        match change:
            case UpdateDataModel(_, path, value, is_initial):
                if not is_initial or lookup(surface.data, path) is ABSENT:
                    surface.update_data(path, value, undo, stale)
            case UpdateComponents(_, components, catalog_versions):
                surface.mix_in(catalog_versions, self._catalog, undo)
                stale.components += surface.update_components(components, undo, diagnostics)
                if catalog_versions:
                    stale.components.append(None)
            case Asked(_, call_id, forgotten):
                for one in forgotten:
                    surface.forget_answer(one, undo)
                surface.await_answer(call_id, undo)
                self._view.trees[surface.id].close_call(call_id)
            case Answer(call_id):
                surface.set_answer(change, undo)
                stale.paths.append(private_path(call_id))
            case SetState(_, path, value):
                surface.set_state(path, value, undo)
                stale.paths.append(path)
            case Edit(_, drafts):
                surface.drafts.enter(drafts, undo)
                stale.drafts += [path for path, _ in drafts]
            case Touch(_, paths, touched):
                surface.drafts.touch(paths, touched, undo)
                stale.drafts += paths
            case Matched(_, matches):
                stale.drafts += map(private_path, surface.drafts.remember(matches))
            case Sent(_, paths):
                surface.drafts.mark_sent(paths)
        return stale

    def _create(
        self, creation: CreateSurface, serial: int, undo: Undo, diagnostics: list[Diagnostic]
    ) -> None:
        old, context = self.get(creation.surface_id), self._view.context
        if old and old.dialect.creates_last and old.creation.version == creation.version:
            # It keeps its components and data, and gets a new root and catalog.
            record = replace(old.record(), creation=creation)
            surface = Surface.restore(record, self._catalog, context, diagnostics)
            surface.check_whole_graph()
        elif old and not (creation.by_connected and old.creation.by_connected):
            problem = f"The surface {quote(old.id)} already exists. Update it, or delete it first."
            raise MessageRejected(invalid(("surfaceId",), problem))
        else:
            # Agents create a surface again after a retry, or in a later turn: the newest stands.
            catalog = self._catalog(creation.catalog_version)
            surface = Surface(creation, serial, catalog, context, diagnostics)
        if old:
            self._remove(old, undo)
        surface.require_room(undo)
        self._add(surface)
        undo.later(self._remove, surface, Undo())

    def _add(self, surface: Surface) -> None:
        self[surface.id] = surface
        if surface.creation.send_data_model:
            self.sending_data[surface.id] = surface
        self._view.add(surface, self.catalogs)

    def _remove(self, surface: Surface, undo: Undo) -> None:
        del self[surface.id]
        self.sending_data.pop(surface.id, None)
        self._view.remove(surface.id)
        undo.room += surface.weight
        undo.later(self._add, surface)

    def _existing(self, surface_id: str) -> Surface:
        if surface_id not in self:
            hint = suggest(surface_id, self) or " Send createSurface first."
            problem = f"There is no surface {quote(surface_id)}.{hint}"
            raise MessageRejected(invalid(("surfaceId",), problem))
        return self[surface_id]

    def _catalog(self, version: str) -> Catalog:
        return self.catalogs[version].catalog

    def _pin(self, catalog_id: str) -> str:
        if (compiled := self.offered.get(catalog_id)) is None:
            known = ", ".join(dict.fromkeys(one.catalog.id for one in self.offered.values()))
            problem = f"The catalog {quote(catalog_id)} is not supported. Use: {known}"
            raise MessageRejected(invalid(("catalogId",), problem))
        self.catalogs[compiled.version] = compiled
        return compiled.version
