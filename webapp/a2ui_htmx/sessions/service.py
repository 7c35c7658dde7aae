"""Everything that a host, an agent or a viewer can do with a session.

It is the only module of this package that `web`, `agents` and `studio` may import, so it also
exports the values that its methods take and return.
"""

import asyncio
import secrets
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import msgspec

from ..conversation.events import OutboxEvent
from ..exceptions import KeyReused, StoreUnavailable
from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import QuotaReached
from ..protocol.readers import Document
from ..protocol.values import Json
from ..protocol.versions import envelope
from ..render.partial_context import RenderSettings
from ..settings import Settings
from ..storage import Storage
from ..tenants.tenant import Tenant
from .actions import Post
from .config import SessionConfig, SessionOptions
from .delivery_queue import post_event
from .dispatcher import ActionDispatcher
from .grants import ChatGrants, granted_actions
from .idempotency import Progress, is_caught_up, receive_once
from .ingest import LocatedDiagnostic, Report, apply_document, end_turn, receive
from .maintenance import maintenance
from .outcomes import Outcome, refused_by_limit
from .policy import HostCheck, Policy
from .records import Localize
from .repository import SessionRepository, first_snapshot
from .state import Page, Session
from .streams import Streams
from .trace import Inspected, Obscured, any_row
from .turns import Turns, TurnStart
from .uploads import File, FileRefused, keep_file, largest_upload, read_file

__all__ = [
    "INVITED",
    "ChatGrants",
    "File",
    "Inspected",
    "Obscured",
    "Outcome",
    "Page",
    "Post",
    "Report",
    "SessionConfig",
    "SessionOptions",
    "SessionService",
    "TurnStart",
    "any_row",
    "granted_actions",
]

T = TypeVar("T")

INVITED = "chat"
"""Starts the id of a session that a visitor was invited to open. Deleting it leaves a tombstone,
since the invitation would otherwise open it again."""


class SessionService:
    def __init__(
        self,
        storage: Storage,
        settings: Settings,
        render_settings: RenderSettings,
        authorize: HostCheck | None,
        chat_grants: ChatGrants | None,
    ) -> None:
        self._repository = SessionRepository(storage, settings, render_settings, chat_grants)
        self._store, self._tenants = storage.store, storage.tenants
        self._idle_seconds = settings.idle_seconds
        self._policy = Policy(storage.scheduler, authorize)
        self._dispatcher = ActionDispatcher(self._repository, self._policy)
        self.streams = Streams(self._repository)
        self.turns = Turns(self._repository)
        self.memory = self._repository.memory
        self.config = self._repository.config
        self.config_and_tenant = self._repository.config_and_tenant
        self.owner = storage.store.owner
        self.sessions_of = storage.store.sessions_of

    @asynccontextmanager
    async def running(self, session_seconds: int | None) -> AsyncIterator[None]:
        """Follow other workers' commits, and clear out what is idle. None expires no session."""
        async with (
            aclosing(self._policy),
            maintenance(self._repository, session_seconds, self._idle_seconds),
        ):
            yield

    # For hosts

    async def open(
        self, config: SessionConfig, opening: str | None = None, session_id: str | None = None
    ) -> str:
        """Open a session, unless its id is taken, and return the id.

        `opening` goes to the connected agent as if the viewer had typed it, but is not shown.
        """
        session_id = session_id or secrets.token_hex(16)
        agent = (await self._tenants.get(config.tenant)).settings.agent
        if opening is None and agent:
            opening = agent.opening_prompt
        is_new = await self._repository.create(session_id, config)
        if is_new and config.connected and opening is not None:
            event = OutboxEvent(None, user=config.user, text=opening, for_connected=True)
            await self._repository.transact(session_id, partial(post_event, event=event))
        return session_id

    async def delete(self, session_id: str) -> None:
        if session_id.startswith(INVITED):
            # A full store must still let the session be deleted.
            with suppress(StoreUnavailable):
                await self._store.swap_record(_tombstone(session_id), None, b"deleted")
        await self._repository.delete(session_id)

    async def delete_tenant(self, name: str) -> None:
        for session_id in set(await self._tenants.delete(name)) & self._repository.cache.keys():
            await self._repository.delete(session_id)

    async def was_never_opened(self, session_id: str) -> bool:
        if await self.owner(session_id):
            return False
        return await self._store.read_record(_tombstone(session_id)) is None

    async def revision(self, session_id: str) -> int:
        """The session's latest revision in the store."""
        return await self._repository.read(session_id, _revision)

    # For agents that call the API

    async def send_turns(
        self, session_id: str, turns: Sequence[Sequence[Json | Diagnostic]]
    ) -> list[Report]:
        """Apply several whole turns of messages in one commit, and report on each."""

        def take(session: Session) -> list[Report]:
            reports = []
            for envelopes in turns:
                reports.append(report := receive(session, envelopes))
                report.add(end_turn(session, report.rebuilt))
            return reports

        return await self._repository.transact(session_id, take)

    async def send_batches(
        self,
        session_id: str,
        batches: AsyncIterable[Sequence[Json | Diagnostic]],
        idempotency_key: str | None = None,
    ) -> Report:
        """Apply a turn as it arrives. Each batch is committed, and shown, before the next."""
        transact = partial(self._repository.transact, session_id)
        read = partial(self._repository.read, session_id, heard=True)
        report = Report()
        progress = None if idempotency_key is None else Progress(idempotency_key)
        async for batch in batches:
            if progress is None:
                report.add(await transact(partial(receive, envelopes=batch)))
            else:
                answer = await transact(partial(receive_once, envelopes=batch, progress=progress))
                if isinstance(answer, Exception):
                    raise answer
                report.add(answer[0])
                progress = answer[1]
            del batch  # The next may be minutes away.
        if progress and not await read(partial(is_caught_up, progress=progress)):
            raise KeyReused
        if report.rebuilt:
            report.add(await read(partial(end_turn, surface_ids=report.rebuilt)))
        return report

    async def surfaces(self, session_id: str, *, of_connected: bool) -> msgspec.Raw:
        """The surfaces as JSON, without drafts. `of_connected` includes the connected agent's."""

        def describe(session: Session) -> msgspec.Raw:
            surfaces = [
                {
                    "surfaceId": surface.id,
                    "catalogId": surface.creation.catalog_id,
                    "theme": surface.creation.theme,
                    "sendDataModel": surface.creation.send_data_model,
                    "components": surface.components(),
                    "dataModel": surface.data,
                }
                for surface in session.surfaces.values()
                if of_connected or not surface.creation.by_connected
            ]
            return msgspec.Raw(msgspec.json.encode(surfaces))

        return await self._repository.read(session_id, describe, slow=True)

    async def read_file(self, session_id: str, file_id: str) -> bytes | None:
        return await read_file(self._repository, session_id, file_id)

    # For viewers

    async def page(self, session_id: str, write: Callable[[Page], T]) -> T:
        """Draw the session's page, and `write` it in the same thread."""
        return await self._repository.show(session_id, lambda session: write(session.page()))

    def empty_page(self, session_id: str, config: SessionConfig, tenant: Tenant) -> Page:
        """The page of a session that has not been opened yet."""
        snapshot = first_snapshot(config, tenant)
        session = Session(session_id, snapshot, {}, self._repository.render_settings)
        session.catch_up([], revision=-1)
        return session.page()

    async def language(self, session_id: str) -> str:
        return await self._repository.read(session_id, lambda session: session.locale.language)

    async def page_key(self, session_id: str, purpose: str) -> str:
        """A secret that only the session's page holds, for a request that can send no pass."""
        return await self._repository.read(
            session_id, lambda session: session.view.context.digest(purpose), heard=True
        )

    async def component_script(self, session_id: str, version: str, name: str) -> str | None:
        def find(session: Session) -> str | None:
            catalog = session.surfaces.catalogs.get(version)
            return catalog.scripts.get(name) if catalog else None

        return await self._repository.read(session_id, find, heard=True)

    async def post(
        self, session_id: str, post: Post, files: Mapping[str, File]
    ) -> tuple[Outcome, int]:
        """Take a viewer's post. Returns what came of it, and the revision that holds its edits."""
        with self._repository.cache.hold(session_id):
            refused = None
            for digest, file in files.items():
                try:
                    post.files[digest] = await keep_file(self._repository, session_id, digest, file)
                except FileRefused as refusal:
                    refused, post.press = Outcome(str(refusal)), None
                except QuotaReached as reached:
                    refused, post.press = refused_by_limit(session_id, reached), None
            result = await self._dispatcher.take(session_id, post)
            return refused or result, await self._repository.read(session_id, _revision, heard=True)

    async def largest_upload(self, session_id: str) -> int:
        """The most bytes of files that one of the viewer's posts may hold."""
        return await self._repository.show(session_id, largest_upload)

    async def adopt_locale(
        self, session_id: str, language: str | None, timezone: str | None, *, unwatched: bool
    ) -> None:
        """Follow the browser where the host set nothing; with `unwatched`, if no page is open."""

        def change(session: Session) -> Localize | None:
            config, now = session.config, session.locale
            wanted = (
                config.locale or language or now.language,
                config.timezone or timezone or now.zone.key,
            )
            is_new = wanted != (now.language, now.zone.key)
            return Localize(*wanted) if is_new and not (unwatched and cached.pages) else None

        with self._repository.cache.hold(session_id) as cached:
            if localize := await self._repository.read(session_id, change):
                await self._repository.transact(session_id, partial(Session.apply, change=localize))

    async def await_reply(self, session_id: str, revision: int, seconds: float) -> None:
        """Wait a little for the agent to answer what was posted at a revision, and to finish."""

        def is_answered(session: Session) -> bool:
            if session.config.connected:
                return not session.deliveries.is_waiting
            return session.revision != revision

        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._repository.until(session_id, is_answered)
                await self._repository.until_quiet(session_id, seconds / 20)

    # For the studio

    async def inspect(self, session_id: str, mask: Callable[[Inspected], T]) -> T:
        """Hand the session's surfaces and trace to `mask`, which must copy what it keeps."""
        return await self._repository.read(
            session_id, lambda session: mask(session.inspected()), slow=True
        )

    async def preview(
        self, session_id: str, document: Document, start: int, stop: int
    ) -> list[LocatedDiagnostic]:
        """Apply a stretch of a document's messages. From its start, what was there before goes."""

        def apply(session: Session) -> list[LocatedDiagnostic]:
            if start == 0:
                deletions = [envelope("deleteSurface", one) for one in session.surfaces]
                receive(session, deletions, quiet=True)
            entries, is_whole = document.entries[start:stop], stop == len(document.entries)
            return apply_document(session, document, entries, is_whole=is_whole)

        return await self._repository.transact(session_id, apply)


def _tombstone(session_id: str) -> str:
    return f"deleted/{session_id}"


def _revision(session: Session) -> int:
    return session.revision
