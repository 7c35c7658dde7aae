"""One session's state. Every change, live or replayed from the journal, goes through `apply`."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec

from ..catalog.catalog import Catalog
from ..catalog.locales import locale_for
from ..protocol.faults import Fault, Refusal
from ..protocol.limits import LimitPassed
from ..render.kit import Kit
from ..render.strings import Strings
from ..render.transcript import Remark, Status
from ..render.urls import MediaHosts
from ..render.view import View
from ..surface.state import Surface
from ..surface.tree import Damage, Tree
from ..surface.undo import Undo
from .records import (
    AuditEntry,
    Change,
    Deliveries,
    Event,
    GrantMedia,
    Localize,
    Pressed,
    Receipt,
    Remember,
    Say,
    Snapshot,
    Traced,
)
from .surfaces import change_surface, pin_kits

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
        self.last_serial = snapshot.last_serial
        limits, locale = self.terms.limits, locale_for(*snapshot.locale)
        self.view = View(limits, snapshot.salt, locale, media_hosts, strings)
        self.view.stage.tile_credit = self.terms.tile_credit
        for record in snapshot.surfaces:
            self.view.add(Surface.restore(record, self.catalog, limits, []), self.kits)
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
            self.last_serial,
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
        pin_kits(self, change)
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

    def catalog(self, version: str) -> Catalog:
        return self.kits[version].catalog

    def _mutate(
        self, change: Change, undo: Undo, faults: list[Fault], damage: Damage
    ) -> Tree | None:
        """Returns the tree that needs redrawing, having noted in `damage` where."""
        match change:
            case Localize(language, timezone):
                self.view.set_locale(locale_for(language, timezone))
            case GrantMedia(hosts):
                self.tenant_media_hosts = hosts
                self.view.set_media_hosts(self.terms.media_hosts + hosts)
            case Say():
                self._say(change)
            case Deliveries():
                self._set_deliveries(change)
            case Remember(memory):
                self.memory = memory
            case Receipt(key):
                self.receipts[key] = change
                if len(self.receipts) > _RECEIPTS_REMEMBERED:
                    del self.receipts[next(iter(self.receipts))]
            case Traced(entry):
                self.trace.append(
                    {"number": self.trace[-1]["number"] + 1 if self.trace else 1, **entry}
                )
            case Pressed(token):
                self.presses[token] = None
                if len(self.presses) > _PRESSES_REMEMBERED:
                    del self.presses[next(iter(self.presses))]
            case _:
                return change_surface(self, change, undo, faults, damage)
        return None

    def _say(self, said: Say) -> None:
        limits, last = self.terms.limits, self.view.remarks[-1] if self.view.remarks else None
        if (
            said.continues
            and last
            and (last.serial, last.speaker) == (self.last_serial, said.speaker)
        ):
            remark = Remark(last.serial, last.speaker, last.text + said.text)
        elif said.text.strip():
            remark = Remark(self.last_serial + 1, said.speaker, said.text.lstrip("\n"))
        else:
            return
        if len(remark.text) > limits.text_chars:
            raise LimitPassed(limits, "text_chars", "The remark is too long")
        self.last_serial = remark.serial
        self.view.show_remark(remark)

    def _set_deliveries(self, deliveries: Deliveries) -> None:
        self.deliveries = deliveries
        current = deliveries.queue[0].id if deliveries.queue else ""
        self.view.show_status(Status(current, deliveries.failure))

    def _redraw_all(self) -> None:
        for tree in self.view.trees.values():
            self.view.stage.begin(enforce_limits=False)
            tree.refresh([])
