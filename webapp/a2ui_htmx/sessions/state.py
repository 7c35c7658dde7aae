"""One session's state. Every change, live or replayed from the journal, goes through `apply`."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice

import msgspec
from msgspec.structs import replace

from ..catalog.catalog import Catalog
from ..catalog.i18n.locales import locale_for
from ..checkpoints import checkpoint
from ..protocol.diagnostics import Diagnostic, MessageRejected
from ..protocol.limits import LimitPassed
from ..protocol.values import ABSENT
from ..protocol.weight import CHARACTER, text_weight, weight_of
from ..render.compiled_catalog import CompiledCatalog
from ..render.items import Remark, Status
from ..render.translations import Translations
from ..render.urls import MediaHosts
from ..render.view import View
from ..stores.base import SessionPart
from ..surface.state import Invalidation, Surface
from ..surface.tree import Tree
from ..surface.undo import Undo
from .config import GrantMedia
from .records import (
    Change,
    Counted,
    Deliveries,
    Edit,
    Localize,
    Matched,
    Pressed,
    Receipt,
    Remember,
    Say,
    Sent,
    Snapshot,
    Touch,
    Traced,
)
from .storage_quota import StorageRoom
from .surfaces import change_surface, pin_catalogs
from .trace import Trace

_PRESSES_REMEMBERED = 256
_RECEIPTS_REMEMBERED = 1000
_WHOLE_RECEIPTS = 20
_ERRORS_IN_OLDER_RECEIPTS = 3
_EMPTY_SESSION_WEIGHT = 16 * 1024

_OF_DRAFTS = (Edit, Touch, Matched, Sent)

_decode_entry = msgspec.json.Decoder(list[Change]).decode
_split_entry = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_change = msgspec.json.Decoder(Change).decode


def read_entry(text: bytes) -> list[Change]:
    checkpoint()
    return _decode_entry(text)


@dataclass(slots=True)
class Uncommitted:
    """What must reach the store in one transaction before anyone may see its effects, as JSON."""

    changes: list[bytes] = field(default_factory=list)
    events: list[bytes] = field(default_factory=list)
    audit: list[bytes] = field(default_factory=list)
    outbox_bytes: int = 0
    """Of the events and audit entries, which a short message can make large."""

    def __bool__(self) -> bool:
        return bool(self.changes or self.events or self.audit)

    def journal_entry(self) -> bytes:
        return b"[%b]" % b",".join(self.changes)


class Session:
    def __init__(
        self,
        session_id: str,
        snapshot: Snapshot,
        catalogs: Mapping[str, CompiledCatalog],
        strings: Translations,
    ) -> None:
        """`kits` holds, by version, each kit that the snapshot or the journal uses."""
        self.id = session_id
        self.config = snapshot.config
        self.catalogs = dict(catalogs)
        self.offered: Mapping[str, CompiledCatalog] = {}
        """By catalog id, the kits that a new surface may use."""
        self.storage = StorageRoom()
        self.receipts = {receipt.key: receipt for receipt in snapshot.receipts}
        self.trace = Trace(snapshot.trace)
        self.presses = dict.fromkeys(snapshot.presses)
        self.uncommitted = Uncommitted()
        self.last_serial = snapshot.last_serial
        self.events_bytes = snapshot.events_bytes
        self._journal = deepcopy(snapshot.journal)
        self._own_weight = _EMPTY_SESSION_WEIGHT + weight_of((self.config, snapshot.receipts))
        limits, locale = self.config.limits, locale_for(*snapshot.locale)
        self.view = View(limits, snapshot.salt, locale, MediaHosts(), strings)
        self.view.context.tile_credit = self.config.tile_credit
        self._grant_media(
            GrantMedia(
                snapshot.tenant_media_hosts, snapshot.agent_origins, snapshot.withdrawn_media_hosts
            )
        )
        for record in snapshot.surfaces:
            self.view.add(
                Surface.restore(record, self.catalog, self.view.context, []), self.catalogs
            )
        for remark in snapshot.remarks:
            self.view.show_remark(remark)
        self.memory = snapshot.memory
        self.deliveries, self.deliveries_weight = snapshot.deliveries, 0
        if self.config.connected:
            self._set_deliveries(self.deliveries)

    @property
    def weight(self) -> int:
        """An upper estimate of the memory that it takes."""
        weight = self._state_weight + self._drafts_weight + self.view.weight + self.trace.weight
        # The catalogs that its tenant has today are shared, and stay in memory anyway.
        old = (
            compiled
            for compiled in self.catalogs.values()
            if self.offered.get(compiled.catalog.id) is not compiled
        )
        weight += sum(compiled.weight for compiled in old)
        weight += 2 * self.uncommitted.outbox_bytes  # Plain, and then encrypted.
        return weight + self._own_weight + self.deliveries_weight + len(self.memory)

    @property
    def stored_bytes(self) -> dict[SessionPart, int]:
        """An upper estimate of what it takes in the store, apart from its files."""
        sent, drafts = self._journal.sent, self._journal.drafts
        return {"sent": sent.size + self.events_bytes, "drafts": drafts.size}

    @property
    def _state_weight(self) -> int:
        return sum(tree.surface.weight for tree in self.view.trees.values())

    @property
    def _drafts_weight(self) -> int:
        return sum(tree.surface.drafts.weight for tree in self.view.trees.values())

    def replay(self, changes: Iterable[Change]) -> None:
        """Make changes that were accepted before, and then draw once."""
        for change in changes:
            checkpoint()
            invalidation = Invalidation()
            if tree := self._mutate(change, Undo(), [], invalidation):
                tree.invalidate(invalidation)
        self.view.context.matcher.renew()
        self._redraw_all()

    def catch_up(self, entries: list[list[Change]], revision: int | None) -> None:
        """Replay journal entries: each as a revision, or all as the state at that `revision`."""
        if revision is None:
            for entry in entries:
                self.replay(entry)
                self.view.advance()
        else:
            self.replay(change for entry in entries for change in entry)
            self.view.start_at(revision)

    def count_entries(self, entries: list[list[Change]], texts: list[bytes]) -> None:
        """Count stored journal entries just as their changes were counted when they were made."""
        for changes, text in zip(entries, texts, strict=True):
            for change, encoded in zip(changes, _split_entry(text), strict=True):
                self._count(change, text_weight(bytes(encoded)))

    def compact(self) -> Snapshot | None:
        """A snapshot to store in place of the journal, if that has grown heavy enough."""
        if self._journal.is_light:
            return None
        sent = self._state_weight + self._own_weight + self.view.remarks_weight
        sent += self.deliveries_weight + CHARACTER * len(self.memory) + self.trace.weight
        if not self._journal.is_due(sent, self._drafts_weight):
            return None
        self._journal.count_snapshot(sent, self._drafts_weight)
        return self.snapshot()

    def snapshot(self) -> Snapshot:
        context = self.view.context
        return Snapshot(
            self.config,
            context.salt,
            (context.locale.language, context.locale.zone.key),
            self.last_serial,
            [tree.surface.record() for tree in self.view.trees.values()],
            list(self.presses),
            self.media_grant.hosts,
            self.view.remarks,
            self.deliveries,
            self.memory,
            list(self.receipts.values()),
            list(self.trace.entries),
            self.media_grant.agent_origins,
            self.media_grant.withdrawn,
            self.events_bytes,
            self._journal,
        )

    def apply(self, change: Change, diagnostics: list[Diagnostic]) -> None:
        """Make a change and redraw. If it raises `MessageRejected`, nothing has changed."""
        pin_catalogs(self, change)
        # Applying the stored form makes replay exact, and shares nothing with the caller.
        weight = text_weight(encoded := msgspec.json.encode(change))
        checkpoint()
        stored = _decode_change(encoded)
        checkpoint()
        undo, invalidation, tree = Undo(self._room_for(change)), Invalidation(), None
        try:
            tree = self._mutate(stored, undo, diagnostics, invalidation)
            if diagnostics and self.config.strict:
                raise MessageRejected(*diagnostics)
            if isinstance(change, Localize | GrantMedia):
                self._redraw_all()
            elif tree is not None:
                self.view.context.begin(enforce_limits=True)
                tree.invalidate(invalidation)
                tree.refresh(diagnostics)
        except MessageRejected:
            undo.run()
            if tree is not None and tree in self.view.trees.values():
                tree.invalidate(invalidation)
            self._redraw_all()
            raise
        self.uncommitted.changes.append(encoded)
        self._count(change, weight)

    def catalog(self, version: str) -> Catalog:
        return self.catalogs[version].catalog

    def _count(self, change: Change, weight: int) -> None:
        tally = self._journal.drafts if isinstance(change, _OF_DRAFTS) else self._journal.sent
        tally.recent += weight

    def _room_for(self, change: Change) -> int:
        """The weight that a change may add. Drafts have a limit of their own."""
        limits, context = self.config.limits, self.view.context
        if isinstance(change, Say):
            self.storage.require()
            if context.html_chars > limits.html_chars:
                raise LimitPassed(limits, "html_chars", "The conversation is too long")
            if context.weight > limits.page_bytes:
                raise LimitPassed(limits, "page_bytes", "The conversation is too long")
        if isinstance(change, Edit):
            drafts = self.view.trees[change.surface_id].surface.drafts
            if self.storage.is_full_of_drafts and (growth := drafts.growth_by(change.drafts)) > 0:
                self.storage.require_small((self._drafts_weight + growth) // CHARACTER)
            return limits.draft_bytes - self._drafts_weight
        return limits.state_bytes - self._state_weight

    def _mutate(
        self, change: Change, undo: Undo, diagnostics: list[Diagnostic], invalidation: Invalidation
    ) -> Tree | None:
        """Returns the tree that needs redrawing, having noted in `damage` where."""
        match change:
            case Localize(language, timezone):
                self.view.set_locale(locale_for(language, timezone))
            case GrantMedia():
                self._grant_media(change)
            case Say():
                self._say(change)
            case Deliveries():
                self._set_deliveries(change)
            case Remember(memory):
                self.memory = memory
            case Receipt():
                self._keep_receipt(change)
            case Traced(entry):
                self.trace.add(entry)
            case Counted(size):
                self.events_bytes += size
            case Pressed(token):
                self.presses[token] = None
                if len(self.presses) > _PRESSES_REMEMBERED:
                    del self.presses[next(iter(self.presses))]
            case _:
                return change_surface(self, change, undo, diagnostics, invalidation)
        return None

    def _say(self, said: Say) -> None:
        limits, last = self.config.limits, self.view.remarks[-1] if self.view.remarks else None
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

    def _grant_media(self, grant: GrantMedia) -> None:
        self.media_grant = grant
        own = [host for host in self.config.media_hosts if host not in grant.withdrawn]
        self.view.set_media_hosts([*own, *grant.hosts], grant.agent_origins)

    def _keep_receipt(self, receipt: Receipt) -> None:
        receipts, kept = self.receipts, [receipt]
        # Only a recent post is likely to be sent again, and needs its whole report.
        if older := next(islice(reversed(receipts.values()), _WHOLE_RECEIPTS, None), None):
            most = _ERRORS_IN_OLDER_RECEIPTS
            kept.insert(
                0, replace(older, errors=older.errors[:most], warnings=older.warnings[:most])
            )
        for one in kept:
            self._own_weight += weight_of(one) - weight_of(receipts.get(one.key, ABSENT))
            receipts[one.key] = one
        if len(receipts) > _RECEIPTS_REMEMBERED:
            self._own_weight -= weight_of(receipts.pop(next(iter(receipts))))

    def _set_deliveries(self, deliveries: Deliveries) -> None:
        self.deliveries, self.deliveries_weight = deliveries, weight_of(deliveries)
        current = deliveries.queue[0].id if deliveries.queue else ""
        self.view.show_status(Status(current, deliveries.failure))

    def _redraw_all(self) -> None:
        for tree in self.view.trees.values():
            self.view.context.begin(enforce_limits=False)
            tree.refresh([])
