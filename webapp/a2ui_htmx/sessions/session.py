"""One session's state. Every change, live or replayed from the journal, goes through `apply`."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from ..catalog.catalog import Catalog
from ..catalog.locales import locale_for
from ..protocol import v0_8, v1_0
from ..protocol.faults import Fault, Refusal, invalid, quote, suggest
from ..protocol.limits import LimitPassed
from ..protocol.messages import (
    Answer,
    CreateSurface,
    DeleteSurface,
    Together,
    UpdateComponents,
    UpdateDataModel,
)
from ..protocol.values import ABSENT
from ..render.kit import BASIC, Kit
from ..render.strings import Strings
from ..render.transcript import Remark, Status
from ..render.urls import MediaHosts
from ..render.view import View
from ..surface.data import lookup
from ..surface.state import Surface, private_path
from ..surface.tree import Damage, Tree
from ..surface.undo import Undo
from .records import (
    Asked,
    AuditEntry,
    Change,
    Deliveries,
    Edit,
    Event,
    GrantMedia,
    Localize,
    Pressed,
    Receipt,
    Remember,
    Say,
    Snapshot,
    Touch,
    Traced,
)

PRESSED_CALL = "press-"
"""Starts the id of a call that a press made. Nothing waits for its answer."""

TRACE_ENTRIES_KEPT = 300
_PRESSES_REMEMBERED = 256
_RECEIPTS_REMEMBERED = 1000

read_entry = msgspec.json.Decoder(list[Change]).decode
_decode_change = msgspec.json.Decoder(Change).decode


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
        """`kits` holds, by version, each kit that the snapshot or the journal uses."""
        self.id = session_id
        self.terms = snapshot.terms
        self.kits = dict(kits)
        self.offered: Mapping[str, Kit] = {}
        """By catalog id, the kits that a new surface may use."""
        self.tenant_media_hosts = snapshot.tenant_media_hosts
        media_hosts = MediaHosts(self.terms.media_hosts + self.tenant_media_hosts)
        self.snapshot_bytes = self.journal_bytes = 0
        self.receipts = {receipt.key: receipt for receipt in snapshot.receipts}
        self.trace = deque(snapshot.trace, TRACE_ENTRIES_KEPT)
        self.presses = dict.fromkeys(snapshot.presses)
        self.uncommitted = Uncommitted([], [], [])
        self._last_serial = snapshot.last_serial
        limits, locale = self.terms.limits, locale_for(*snapshot.locale)
        self.view = View(limits, snapshot.salt, locale, media_hosts, strings)
        self.view.stage.tile_credit = self.terms.tile_credit
        for record in snapshot.surfaces:
            self.view.add(Surface.restore(record, self._catalog, limits, []), self.kits)
        for remark in snapshot.remarks:
            self.view.show_remark(remark)
        self.memory = snapshot.memory
        self.deliveries = snapshot.deliveries
        if self.terms.connected:
            self._set_deliveries(self.deliveries)

    @property
    def is_full(self) -> bool:
        return self.snapshot_bytes + self.journal_bytes > self.terms.limits.state_bytes

    def replay(self, changes: Iterable[Change]) -> None:
        """Make changes that were accepted before, and then draw once."""
        for change in changes:
            damage = Damage()
            if tree := self._mutate(change, Undo(), [], damage):
                tree.invalidate(damage)
        self._redraw_all()

    def snapshot(self) -> Snapshot:
        stage = self.view.stage
        return Snapshot(
            self.terms,
            stage.salt,
            (stage.locale.language, stage.locale.zone.key),
            self._last_serial,
            [tree.surface.record() for tree in self.view.trees.values()],
            list(self.presses),
            self.tenant_media_hosts,
            self.view.remarks,
            self.deliveries,
            self.memory,
            list(self.receipts.values()),
            list(self.trace),
        )

    def apply(self, change: Change, faults: list[Fault]) -> None:
        """Make a change and redraw what it affects, or raise `Refusal` and change nothing."""
        self._pin_kits(change)
        if (
            isinstance(change, Say)
            and self.view.stage.html_chars[False] > self.terms.limits.html_chars
        ):
            raise LimitPassed(self.terms.limits, "html_chars", "The conversation is too long")
        # Applying the stored form makes replay exact, and shares nothing with the caller.
        encoded = msgspec.json.encode(change)
        undo, damage, tree = Undo(), Damage(), None
        try:
            tree = self._mutate(_decode_change(encoded), undo, faults, damage)
            if faults and self.terms.strict:
                raise Refusal(*faults)
            if isinstance(change, Localize | GrantMedia):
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
        self.journal_bytes += len(encoded) + undo.padding * len("null,")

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
            case UpdateDataModel(surface_id, path, value, is_initial):
                tree = self.tree(surface_id)
                if is_initial and lookup(tree.surface.data, path) is not ABSENT:
                    return tree
                changed, is_reset = tree.surface.update_data(path, value, undo)
                damage.paths += changed
                damage.resets += [path] * is_reset
            case UpdateComponents(surface_id, components, kits):
                tree = self.tree(surface_id)
                tree.surface.mix_in(kits, self._catalog, undo)
                damage.components += [None] * bool(kits)
                damage.components += tree.surface.update_components(components, undo, faults)
            case Together(steps):
                trees = [self._mutate(step, undo, faults, damage) for step in steps]
                return trees[-1] if trees else None
            case Asked(surface_id, call_id, forgotten):
                tree = self.tree(surface_id)
                for one in forgotten:
                    del tree.surface.answers[one]
                tree.surface.answers[call_id] = None
                tree.questions.pop(call_id, None)
                return None
            case Answer():
                return self._answer(change, undo, damage)
            case Edit(surface_id, drafts):
                tree = self.tree(surface_id)
                damage.paths = tree.surface.edit(drafts, undo)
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
            case GrantMedia(hosts):
                self.tenant_media_hosts = hosts
                self.view.set_media_hosts(self.terms.media_hosts + hosts)
                return None
            case Say():
                self._say(change)
                return None
            case Deliveries():
                self._set_deliveries(change)
                return None
            case Remember(memory):
                self.memory = memory
                return None
            case Receipt(key):
                self.receipts[key] = change
                if len(self.receipts) > _RECEIPTS_REMEMBERED:
                    del self.receipts[next(iter(self.receipts))]
                return None
            case Traced(entry):
                self.trace.append(
                    {"number": self.trace[-1]["number"] + 1 if self.trace else 1, **entry}
                )
                return None
            case Pressed(token):
                self.presses[token] = None
                if len(self.presses) > _PRESSES_REMEMBERED:
                    del self.presses[next(iter(self.presses))]
                return None
        return tree

    def _say(self, said: Say) -> None:
        limits, last = self.terms.limits, self.view.remarks[-1] if self.view.remarks else None
        if (
            said.continues
            and last
            and (last.serial, last.speaker) == (self._last_serial, said.speaker)
        ):
            remark = Remark(last.serial, last.speaker, last.text + said.text)
        elif said.text.strip():
            remark = Remark(self._last_serial + 1, said.speaker, said.text.lstrip("\n"))
        else:
            return
        if len(remark.text) > limits.text_chars:
            raise LimitPassed(limits, "text_chars", "The remark is too long")
        self._last_serial = remark.serial
        self.view.show_remark(remark)

    def _set_deliveries(self, deliveries: Deliveries) -> None:
        self.deliveries = deliveries
        current = deliveries.queue[0].id if deliveries.queue else ""
        self.view.show_status(Status(current, deliveries.failure))

    def _answer(self, answer: Answer, undo: Undo, damage: Damage) -> Tree | None:
        for tree in self.view.trees.values():
            if answer.call_id in tree.surface.answers:
                undo.assign(tree.surface.answers, answer.call_id, answer)
                damage.paths.append(private_path(answer.call_id))
                return tree
        if not answer.call_id.startswith(PRESSED_CALL):
            problem = f"No call has the id {quote(answer.call_id)}."
            raise Refusal(invalid(("functionCallId",), problem))
        return None

    def _catalog(self, version: str) -> Catalog:
        return self.kits[version].catalog

    def _pin_kits(self, change: Change) -> None:
        """Write into a message the present version of each catalog that it names."""
        match change:
            case Together(steps):
                for step in steps:
                    self._pin_kits(step)
            case UpdateComponents(kits=named) if named:
                change.kits = {one: self._pin(one) for one in named if one in self.offered}
            case CreateSurface(catalog_id=catalog_id):
                has_none = not catalog_id and change.version in v1_0.VERSIONS
                change.kit = self._pin(BASIC if has_none else catalog_id)

    def _pin(self, catalog_id: str) -> str:
        kit = self.offered.get(catalog_id)
        if kit is None:
            known = ", ".join(dict.fromkeys(kit.catalog.id for kit in self.offered.values()))
            problem = f"The catalog {quote(catalog_id)} is not supported. Use: {known}"
            raise Refusal(invalid(("catalogId",), problem))
        self.kits[kit.version] = kit
        return kit.version

    def _create(self, creation: CreateSurface, undo: Undo, faults: list[Fault]) -> Tree:
        limits = self.terms.limits
        if old := self.view.trees.get(creation.surface_id):
            if creation.version == old.surface.creation.version == v0_8.VERSION:
                return self._begin_again(old.surface, creation, undo, faults)
            problem = f"The surface {quote(creation.surface_id)} already exists."
            raise Refusal(invalid(("surfaceId",), f"{problem} Update it, or delete it first."))
        if len(self.view.trees) >= limits.surfaces:
            raise LimitPassed(limits, "surfaces", "The session has too many surfaces")
        undo.later(setattr, self, "_last_serial", self._last_serial)
        self._last_serial += 1
        surface = Surface(creation, self._last_serial, self._catalog(creation.kit), limits, faults)
        tree = self.view.add(surface, self.kits)
        undo.later(self.view.remove, surface.id)
        return tree

    def _begin_again(
        self, old: Surface, creation: CreateSurface, undo: Undo, faults: list[Fault]
    ) -> Tree:
        """v0.8 names a surface's root and catalog after its components, and may name them anew."""
        record = msgspec.structs.replace(old.record(), creation=creation)
        surface = Surface.restore(record, self._catalog, self.terms.limits, faults)
        surface.check_whole_graph()
        self.view.remove(old.id)
        undo.later(self.view.add, old, self.kits)
        undo.later(self.view.remove, old.id)
        return self.view.add(surface, self.kits)

    def _redraw_all(self) -> None:
        for tree in self.view.trees.values():
            self.view.stage.begin(enforce_limits=False)
            tree.refresh([])
