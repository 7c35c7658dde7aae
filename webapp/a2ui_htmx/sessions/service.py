"""Everything that a host, an agent or a viewer can do with a session."""

import asyncio
import secrets
from collections.abc import AsyncIterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from ..exceptions import KeyReused, StoreUnavailable
from ..protocol.diagnostics import Diagnostic
from ..protocol.limits import QuotaReached
from ..protocol.values import Json
from ..tenants.tenant import Tenant
from .actions import Post
from .config import SessionConfig
from .deliveries import post_event
from .dispatcher import ActionDispatcher
from .idempotency import Progress, is_caught_up, receive_once
from .ingest import Report, end_turn, receive
from .outcomes import Outcome, refused_by_limit
from .policy import Policy
from .records import Localize, OutboxEvent
from .repository import SessionRepository
from .state import Session
from .streams import Streams
from .uploads import File, FileRefused, keep_file, largest_upload

INVITED = "chat"
"""Starts the id of a session that a visitor was invited to open. Deleting it leaves a tombstone,
since the invitation would otherwise open it again."""


class SessionService:
    def __init__(self, repository: SessionRepository, policy: Policy) -> None:
        self.repository = repository
        self.streams = Streams(repository)
        self._dispatcher = ActionDispatcher(repository, policy)

    async def open(
        self, config: SessionConfig, opening: str | None = None, session_id: str | None = None
    ) -> str:
        """`opening` goes to the connected agent as if the viewer had typed it, but is not shown.

        Opening a session with an id that is taken does nothing.
        """
        session_id = session_id or secrets.token_hex(16)
        agent = (await self.repository.tenants.get(config.tenant)).settings.agent
        if opening is None and agent:
            opening = agent.opening_prompt
        is_new = await self.repository.create(session_id, config)
        if is_new and config.connected and opening is not None:
            event = OutboxEvent(None, user=config.user, text=opening, for_connected=True)
            await self.repository.transact(session_id, partial(post_event, event=event))
        return session_id

    async def delete(self, session_id: str) -> None:
        if session_id.startswith(INVITED):
            # A full store must still let the session be deleted.
            with suppress(StoreUnavailable):
                await self.repository.store.swap_record(_tombstone(session_id), None, b"deleted")
        await self.repository.delete(session_id)

    async def was_never_opened(self, session_id: str) -> bool:
        store = self.repository.store
        return not (
            await store.owner(session_id) or await store.read_record(_tombstone(session_id))
        )

    async def config(self, session_id: str) -> SessionConfig:
        return await self.repository.config(session_id)

    async def standing(self, session_id: str) -> tuple[SessionConfig, Tenant]:
        config = await self.config(session_id)
        return config, await self.repository.tenants.get(config.tenant)

    async def send(self, session_id: str, envelopes: Sequence[Json | Diagnostic]) -> Report:
        """Apply a whole turn of an agent's messages."""
        return (await self.send_turns(session_id, [envelopes]))[0]

    async def send_turns(
        self, session_id: str, turns: Sequence[Sequence[Json | Diagnostic]]
    ) -> list[Report]:
        """Apply several in one commit, and answer each."""

        def take(session: Session) -> list[Report]:
            reports = []
            for envelopes in turns:
                reports.append(report := receive(session, envelopes))
                report.add(end_turn(session, report.rebuilt))
            return reports

        return await self.repository.transact(session_id, take)

    async def send_batches(
        self,
        session_id: str,
        batches: AsyncIterable[Sequence[Json | Diagnostic]],
        idempotency_key: str | None = None,
    ) -> Report:
        """Apply a turn as it arrives. Each batch is committed, and shown, before the next."""
        report, repository = Report(), self.repository
        progress = None if idempotency_key is None else Progress(idempotency_key)
        async for batch in batches:
            if progress is None:
                report.add(await repository.transact(session_id, partial(receive, envelopes=batch)))
            else:
                answer = await repository.transact(
                    session_id, partial(receive_once, envelopes=batch, progress=progress)
                )
                if isinstance(answer, Exception):
                    raise answer
                report.add(answer[0])
                progress = answer[1]
            del batch  # The next may be minutes away.
        if progress and not await repository.read(
            session_id, partial(is_caught_up, progress=progress), heard=True
        ):
            raise KeyReused
        if report.rebuilt:
            report.add(
                await repository.read(
                    session_id, partial(end_turn, surface_ids=report.rebuilt), heard=True
                )
            )
        return report

    async def post(
        self, session_id: str, post: Post, files: Mapping[str, File]
    ) -> tuple[Outcome, int]:
        """Returns what came of a viewer's post, and the revision that holds its edits."""
        with self.repository.cache.hold(session_id):
            refused = None
            for digest, file in files.items():
                try:
                    post.files[digest] = await keep_file(self.repository, session_id, digest, file)
                except FileRefused as refusal:
                    refused, post.press = Outcome(str(refusal)), None
                except QuotaReached as reached:
                    refused, post.press = refused_by_limit(session_id, reached), None
            result = await self._dispatcher.take(session_id, post)
            return refused or result, await self.repository.read(session_id, _revision, heard=True)

    async def largest_upload(self, session_id: str) -> int:
        """The most bytes of files that one of the viewer's posts may hold."""
        return await self.repository.show(session_id, largest_upload)

    async def adopt_locale(
        self, session_id: str, language: str | None, timezone: str | None, *, unwatched: bool
    ) -> None:
        """Follow the browser where the host set nothing; with `unwatched`, if no page is open."""

        def change(session: Session) -> Localize | None:
            config, now = session.config, session.view.context.locale
            wanted = (
                config.language or language or now.language,
                config.timezone or timezone or now.zone.key,
            )
            is_new = wanted != (now.language, now.zone.key)
            return Localize(*wanted) if is_new and not (unwatched and cached.pages) else None

        with self.repository.cache.hold(session_id) as cached:
            if localize := await self.repository.read(session_id, change):
                await self.repository.transact(
                    session_id, lambda session: session.apply(localize, [])
                )

    async def await_reply(self, session_id: str, revision: int, seconds: float) -> None:
        """Wait a little for the agent to answer what was posted at a revision, and to finish."""

        def is_awaited(session: Session) -> bool:
            if session.config.connected:
                return session.deliveries.is_waiting
            return session.view.revision == revision

        with self.repository.cache.hold(session_id) as cached, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                moved = cached.moved
                while await self.repository.read(session_id, is_awaited, heard=True):
                    await moved.wait()
                    moved = cached.moved
                while True:
                    await asyncio.wait_for(cached.moved.wait(), seconds / 20)


def _tombstone(session_id: str) -> str:
    return f"deleted/{session_id}"


def _revision(session: Session) -> int:
    return session.view.revision
