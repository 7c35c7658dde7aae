"""One session's state. Every change, live or replayed from the journal, is made here."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import TypeGuard, get_args

import msgspec

from ..catalog.i18n.locales import Locale, locale_for
from ..checkpoints import checkpoint
from ..conversation.items import HistoryItem
from ..conversation.queue import DeliveryQueue
from ..conversation.timeline import AppendText, PutItem, RemoveItems, Timeline
from ..protocol.diagnostics import Diagnostic, MessageRejected
from ..protocol.limits import LimitPassed
from ..protocol.messages import CreateSurface, DeleteSurface, Together
from ..protocol.weight import CHARACTER, text_weight, weight_of
from ..render.compiled_catalog import CompiledCatalog
from ..render.partial_context import RenderSettings
from ..render.view import Rendering, View
from ..stores.base import SessionPart
from ..surface.undo import Undo
from . import records
from .config import SessionConfig
from .journal import Uncommitted, decode_change
from .receipts import Receipts
from .records import Change, DraftChange, Receipt, Snapshot, SurfaceChange
from .storage_quota import StorageRoom
from .surfaces import Surfaces
from .trace import Inspected, Trace, obscured_in

_PRESSES_REMEMBERED = 256
# With the weight of its configuration, this is nearly twice what an empty session takes.
_EMPTY_SESSION_WEIGHT = 6 * 1024
# `isinstance` with a union would take a tenth of the time of a small update.
_OF_SURFACES, _OF_DRAFTS = frozenset(get_args(SurfaceChange)), frozenset(get_args(DraftChange))
_MAY_MOVE_SURFACE = frozenset((CreateSurface, DeleteSurface, Together))


@dataclass(frozen=True, slots=True)
class Page:
    """All that it takes to write a session's HTML document."""

    session_id: str
    config: SessionConfig
    revision: int
    locale: Locale
    rendering: Rendering
    media_sources: list[str]
    """For the content security policy."""
    has_unlisted_media: bool
    shows_unsent: bool


class Session:
    def __init__(
        self,
        session_id: str,
        snapshot: Snapshot,
        catalogs: Mapping[str, CompiledCatalog],
        settings: RenderSettings,
    ) -> None:
        """`catalogs` holds, by version, each one that the snapshot or the journal uses."""
        self.id = session_id
        self.config = snapshot.config
        self.salt = snapshot.salt
        self.revision = 0
        self.locale = locale_for(*snapshot.locale)
        self.view = View(self.config.limits, self.salt, self.locale, settings)
        self.surfaces = Surfaces(self.view, catalogs)
        self.timeline = Timeline(snapshot.items, snapshot.last_serial, self.config.limits)
        self.memory = snapshot.memory
        self.presses = dict.fromkeys(snapshot.presses)
        self.receipts = Receipts(snapshot.receipts)
        self.trace = Trace(snapshot.trace)
        self.events_bytes = snapshot.events_bytes
        self.storage = StorageRoom()
        self.uncommitted = Uncommitted()
        self._journal = deepcopy(snapshot.journal)
        self._own_weight = _EMPTY_SESSION_WEIGHT + weight_of(self.config)
        self._has_new_status = False
        self._grant_media(snapshot.media)
        self._set_deliveries(snapshot.deliveries)
        for record in snapshot.surfaces:
            self.surfaces.restore(record)

    @property
    def weight(self) -> int:
        """An upper estimate of the memory that it takes."""
        # The catalogs that its tenant has today are shared, and stay in memory anyway.
        used, offered = self.surfaces.catalogs.values(), self.surfaces.offered
        retired = sum(one.weight for one in used if offered.get(one.catalog.id) is not one)
        outbox = 2 * self.uncommitted.outbox_bytes  # Plain, and then encrypted.
        return self._sent_weight + self.surfaces.drafts_weight + self.view.weight + retired + outbox

    @property
    def stored_bytes(self) -> dict[SessionPart, int]:
        """An upper estimate of what it takes in the store, apart from its files."""
        sent, drafts = self._journal.sent, self._journal.drafts
        return {"sent": sent.size + self.events_bytes, "drafts": drafts.size}

    @property
    def _sent_weight(self) -> int:
        """The weight of its snapshot, apart from drafts."""
        conversation = self.timeline.weight + self.deliveries_weight + CHARACTER * len(self.memory)
        bookkeeping = self.trace.weight + self.receipts.weight + self._own_weight
        return self.surfaces.weight + conversation + bookkeeping

    def apply(self, change: Change, diagnostics: list[Diagnostic] | None = None) -> None:
        """Make a change and draw it. If this raises `MessageRejected`, nothing has changed."""
        if _is_for_surface(change):
            self.surfaces.pin_catalogs(change)
        # Applying the stored form makes replay exact, and shares nothing with the caller.
        weight = text_weight(encoded := msgspec.json.encode(change))
        checkpoint()
        stored = decode_change(encoded)
        checkpoint()
        if _is_for_surface(stored):
            self._try_on_surface(stored, [] if diagnostics is None else diagnostics)
        else:
            self._require_room_for(stored)
            self._mutate(stored)
            self._draw()
        self.uncommitted.changes.append(encoded)
        self._count(change, weight)

    def catch_up(self, entries: list[list[tuple[Change, int]]], revision: int | None) -> None:
        """Replay journal entries: each as a revision, or all as the state at that `revision`."""
        for entry in entries:
            for change, weight in entry:
                checkpoint()
                if not _is_for_surface(change):
                    self._mutate(change)
                elif (surface_id := self.surfaces.target_of(change)) is not None:
                    self.surfaces.apply(surface_id, change, self.timeline.last_id + 1, Undo(), [])
                    self._place(surface_id)
                self._count(change, weight)
            if revision is None:
                self.view.context.matcher.renew()
                self._draw()
                self.advance()
        if revision is not None:
            self.view.context.matcher.renew()
            self._draw()
            self.revision = revision
            self.view.close_revision(keep_history=False)

    def advance(self) -> None:
        """Take the present state as the next revision."""
        self.revision += 1
        self.view.close_revision()

    def page(self) -> Page:
        view, hosts = self.view, self.view.media_hosts
        media = (hosts.csp_sources(), hosts.has_unnamed, view.shows_unsent)
        return Page(self.id, self.config, self.revision, self.locale, view.render(), *media)

    def inspected(self) -> Inspected:
        obscured = list(map(obscured_in, self.view.trees.values()))
        return Inspected(self.config.traced, self.trace, list(self.surfaces.values()), obscured)

    def compact(self) -> Snapshot | None:
        """A snapshot to store in place of the journal, if that has grown heavy enough."""
        if not self._journal.is_due(self._sent_weight, self.surfaces.drafts_weight):
            return None
        self._journal.count_snapshot(self._sent_weight, self.surfaces.drafts_weight)
        return self.snapshot()

    def snapshot(self) -> Snapshot:
        return Snapshot(
            config=self.config,
            salt=self.salt,
            locale=(self.locale.language, self.locale.zone.key),
            media=self.media_grant,
            surfaces=[surface.record() for surface in self.surfaces.values()],
            items=list(self.timeline),
            last_serial=self.timeline.last_id,
            deliveries=self.deliveries,
            memory=self.memory,
            presses=list(self.presses),
            receipts=list(self.receipts.values()),
            trace=list(self.trace.entries),
            events_bytes=self.events_bytes,
            journal=self._journal,
        )

    def _count(self, change: Change, weight: int) -> None:
        tally = self._journal.drafts if type(change) in _OF_DRAFTS else self._journal.sent
        tally.recent += weight

    def _require_room_for(self, change: Change) -> None:
        """Raise `LimitPassed` for an item or text that the page or the store has no room for."""
        limits, context = self.config.limits, self.view.context
        match change:
            case PutItem(HistoryItem()):
                pass  # It repeats a turn that was shown, and is held to `state_bytes`.
            case PutItem() | AppendText():
                self.storage.require()
                if context.html_chars > limits.html_chars:
                    raise LimitPassed(limits, "html_chars", "The conversation is too long")
                if context.weight > limits.page_bytes:
                    raise LimitPassed(limits, "page_bytes", "The conversation is too long")

    def _room_on_surfaces(self, change: SurfaceChange) -> int:
        """The weight that a change may add. Drafts have a limit of their own."""
        limits, surfaces = self.config.limits, self.surfaces
        if type(change) is not records.Edit:
            return limits.state_bytes - surfaces.weight
        drafts = surfaces[change.surface_id].drafts
        if self.storage.is_full_of_drafts and (growth := drafts.growth_by(change.drafts)) > 0:
            self.storage.require_small((surfaces.drafts_weight + growth) // CHARACTER)
        return limits.draft_bytes - surfaces.drafts_weight

    def _mutate(self, change: Change) -> None:
        """Make a change that is not for a surface."""
        match change:
            case PutItem() | AppendText() | RemoveItems():
                self.timeline.apply(change)
            case DeliveryQueue():
                self._set_deliveries(change)
            case records.Remember(memory):
                self.memory = memory
            case records.Localize(language, timezone):
                self._set_locale(locale_for(language, timezone))
            case records.GrantMedia():
                self._grant_media(change)
            case Receipt():
                self.receipts.keep(change)
            case records.Traced(entry):
                self.trace.add(entry)
            case records.Counted(size):
                self.events_bytes += size
            case records.Pressed(token):
                self.presses[token] = None
                if len(self.presses) > _PRESSES_REMEMBERED:
                    del self.presses[next(iter(self.presses))]

    def _try_on_surface(self, change: SurfaceChange, diagnostics: list[Diagnostic]) -> None:
        """Change a surface and draw it, and undo that if it deviates or passes a limit."""
        surface_id = self.surfaces.target_of(change)
        undo = Undo(self._room_on_surfaces(change))
        try:
            if surface_id is not None:
                self.surfaces.apply(
                    surface_id, change, self.timeline.last_id + 1, undo, diagnostics
                )
            if diagnostics and self.config.strict:
                raise MessageRejected(*diagnostics)
            self.view.draw_surfaces(diagnostics, enforce_limits=True)
            if surface_id is not None and type(change) in _MAY_MOVE_SURFACE:
                self._place(surface_id)
                self._draw()
        except MessageRejected:
            undo.run()
            if surface_id is not None:
                self.surfaces.weigh(surface_id)
            self._draw()
            raise

    def _place(self, surface_id: str) -> None:
        """Bring the timeline up to date with a surface that has changed."""
        surface = self.surfaces.get(surface_id)
        turn = self.deliveries.current_id if surface and surface.creation.by_connected else ""
        self.timeline.place_surface(surface_id, surface.serial if surface else None, turn)

    def _draw(self) -> None:
        self.view.draw_surfaces([], enforce_limits=False)
        if self.timeline.changed:
            self.view.draw_timeline(self.timeline)
        if self._has_new_status and self.config.connected:
            self.view.draw_status(self.deliveries)
        self._has_new_status = False

    def _set_locale(self, locale: Locale) -> None:
        self.locale, self._has_new_status = locale, True
        self.view.set_locale(locale)
        self.timeline.mark_all_changed()

    def _grant_media(self, grant: records.GrantMedia) -> None:
        self.media_grant = grant
        own = [host for host in self.config.media_hosts if host not in grant.withdrawn]
        self.view.set_media_hosts([*own, *grant.hosts], grant.agent_origins)

    def _set_deliveries(self, deliveries: DeliveryQueue) -> None:
        self.deliveries, self._has_new_status = deliveries, True
        self.deliveries_weight = weight_of(deliveries)
        queued = (delivery.item_id for delivery in deliveries.queue[1:])
        self.timeline.first_queued = next(filter(None, queued), 0)


def _is_for_surface(change: Change) -> TypeGuard[SurfaceChange]:
    return type(change) in _OF_SURFACES
