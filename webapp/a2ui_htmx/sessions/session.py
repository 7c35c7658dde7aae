"""One session's state. Every change, live or replayed from the journal, goes through `apply`."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from ..catalog.locales import locale_for
from ..protocol.faults import Fault, Refusal, invalid, quote, suggest
from ..protocol.limits import LimitPassed
from ..protocol.messages import CreateSurface, DeleteSurface, UpdateComponents, UpdateDataModel
from ..render.kit import Kit
from ..render.strings import Strings
from ..render.urls import MediaHosts
from ..render.view import View
from ..surface.state import Surface
from ..surface.tree import Damage, Tree
from ..surface.undo import Undo
from .records import AuditEntry, Change, Edit, Event, Localize, Pressed, Snapshot, Touch

_PRESSES_REMEMBERED = 256

_decode_change = msgspec.json.Decoder(Change).decode
_decode_entry = msgspec.json.Decoder(list[Change]).decode


@dataclass(slots=True)
class Uncommitted:
    """What must reach the store in one transaction before anyone may see its effects."""

    changes: list[bytes]
    events: list[Event]
    audit: list[AuditEntry]

    def __bool__(self) -> bool:
        return bool(self.changes or self.events or self.audit)

    def journal_entry(self) -> bytes:
        return b"[%b]" % b",".join(self.changes)


class Session:
    def __init__(
        self, session_id: str, snapshot: Snapshot, kits: Mapping[str, Kit], strings: Strings
    ) -> None:
        self.id = session_id
        self.terms = snapshot.terms
        self.kits = kits
        self.media_hosts = MediaHosts(self.terms.media_hosts)
        self.presses = dict.fromkeys(snapshot.presses)
        self.uncommitted = Uncommitted([], [], [])
        self._surfaces_created = snapshot.surfaces_created
        limits, locale = self.terms.limits, locale_for(*snapshot.locale)
        self.view = View(limits, snapshot.salt, locale, self.media_hosts, strings)
        for record in snapshot.surfaces:
            kit = kits[record.creation.catalog_id]
            self.view.add(Surface.restore(record, kit.catalog, limits), kit)

    def resume(self, journal: list[bytes], revision: int) -> None:
        """Replay the entries that follow the snapshot, then draw once."""
        for entry in journal:
            for change in _decode_entry(entry):
                self._mutate(change, Undo(), [], Damage())
        self._redraw_all()
        self.view.start_at(revision)

    def snapshot(self) -> Snapshot:
        stage = self.view.stage
        return Snapshot(
            self.terms,
            stage.salt,
            (stage.locale.language, stage.locale.zone.key),
            self._surfaces_created,
            [tree.surface.record() for tree in self.view.trees.values()],
            list(self.presses),
        )

    def apply(self, change: Change, faults: list[Fault]) -> None:
        """Make a change and redraw what it affects, or raise `Refusal` and change nothing."""
        # Applying the stored form makes replay exact, and shares nothing with the caller.
        encoded = msgspec.json.encode(change)
        undo, damage, tree = Undo(), Damage(), None
        try:
            tree = self._mutate(_decode_change(encoded), undo, faults, damage)
            if faults and self.terms.strict:
                raise Refusal(*faults)
            if isinstance(change, Localize):
                self._redraw_all()
            elif tree is not None:
                self.view.stage.begin(enforce_limits=True)
                tree.invalidate(damage)
                tree.refresh(faults)
        except Refusal:
            undo.run()
            if tree is not None and tree in self.view.trees.values():
                tree.invalidate(damage)
            self._redraw_all()
            raise
        self.uncommitted.changes.append(encoded)

    def tree(self, surface_id: str) -> Tree:
        tree = self.view.trees.get(surface_id)
        if tree is None:
            hint = suggest(surface_id, self.view.trees) or " Send createSurface first."
            problem = f"There is no surface {quote(surface_id)}.{hint}"
            raise Refusal(invalid(("surfaceId",), problem))
        return tree

    def _mutate(
        self, change: Change, undo: Undo, faults: list[Fault], damage: Damage
    ) -> Tree | None:
        """Returns the tree that needs redrawing, having noted in `damage` where."""
        match change:
            case UpdateDataModel(surface_id, path, value):
                tree = self.tree(surface_id)
                damage.paths = tree.surface.update_data(path, value, undo)
            case UpdateComponents(surface_id, components):
                tree = self.tree(surface_id)
                damage.components = tree.surface.update_components(components, undo, faults)
            case Edit(surface_id, path, draft):
                tree = self.tree(surface_id)
                damage.paths = tree.surface.edit(path, draft, undo)
            case Touch(surface_id, paths, touched):
                tree = self.tree(surface_id)
                damage.paths = tree.surface.touch(paths, touched, undo)
            case CreateSurface():
                return self._create(change, undo, faults)
            case DeleteSurface(surface_id):
                self.tree(surface_id)
                if not (faults and self.terms.strict):
                    self.view.remove(surface_id)
                return None
            case Localize(language, timezone):
                self.view.set_locale(locale_for(language, timezone))
                return None
            case Pressed(token):
                self.presses[token] = None
                if len(self.presses) > _PRESSES_REMEMBERED:
                    del self.presses[next(iter(self.presses))]
                return None
        return tree

    def _create(self, creation: CreateSurface, undo: Undo, faults: list[Fault]) -> Tree:
        limits = self.terms.limits
        if creation.surface_id in self.view.trees:
            problem = f"The surface {quote(creation.surface_id)} already exists."
            raise Refusal(invalid(("surfaceId",), f"{problem} Update it, or delete it first."))
        kit = self.kits.get(creation.catalog_id)
        if kit is None:
            known = ", ".join(dict.fromkeys(kit.catalog.id for kit in self.kits.values()))
            problem = f"The catalog {quote(creation.catalog_id)} is not supported. Use: {known}"
            raise Refusal(invalid(("catalogId",), problem))
        if len(self.view.trees) >= limits.surfaces:
            raise LimitPassed(limits, "surfaces", "The session has too many surfaces")
        undo.later(setattr, self, "_surfaces_created", self._surfaces_created)
        self._surfaces_created += 1
        surface = Surface(creation, self._surfaces_created, kit.catalog, limits, faults)
        tree = self.view.add(surface, kit)
        undo.later(self.view.remove, surface.id)
        return tree

    def _redraw_all(self) -> None:
        for tree in self.view.trees.values():
            self.view.stage.begin(enforce_limits=False)
            tree.refresh([])
