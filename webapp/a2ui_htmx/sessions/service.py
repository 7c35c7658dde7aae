"""Everything that a host, an agent or a viewer can do with a session."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import msgspec

from ..protocol.faults import Fault
from ..protocol.values import Json
from ..tenants.tenant import Tenant
from . import metrics
from .conversation import post_event
from .files import File, FileRefused, keep_file
from .gate import Gate
from .keeper import Keeper, TooMany
from .messages import Report, end_turn, receive
from .policy import Policy
from .posts import Outcome, Post
from .receipts import KeyReused, Progress, is_caught_up, receive_once
from .records import Event, Localize, Terms
from .seats import Seat
from .session import Session

PAGE_SIZE = 1000
"""The most events or audit entries in one answer."""


class Sessions:
    def __init__(self, keeper: Keeper, policy: Policy) -> None:
        self.keeper = keeper
        self._gate = Gate(keeper, policy)

    async def open(self, terms: Terms, opening: str | None = None) -> str:
        """`opening` goes to the connected agent as if the viewer had typed it, but is not shown."""
        session_id = await self.keeper.create(terms)
        agent = (await self.keeper.tenants.get(terms.tenant)).settings.agent
        if opening is None and agent:
            opening = agent.opening_prompt
        if terms.connected and opening is not None:
            event = Event(None, user=terms.user, text=opening, for_connected=True)
            await self.keeper.use(session_id, partial(post_event, event=event))
        return session_id

    async def delete(self, session_id: str) -> None:
        await self.keeper.delete(session_id)

    async def terms(self, session_id: str) -> Terms:
        return await self.keeper.read(session_id, lambda session: session.terms, heard=True)

    async def standing(self, session_id: str) -> tuple[Terms, Tenant]:
        terms = await self.terms(session_id)
        return terms, await self.keeper.tenants.get(terms.tenant)

    async def send(self, session_id: str, envelopes: Sequence[Json | Fault]) -> Report:
        """Apply a whole turn of an agent's messages."""
        return (await self.send_turns(session_id, [envelopes]))[0]

    async def send_turns(
        self, session_id: str, turns: Sequence[Sequence[Json | Fault]]
    ) -> list[Report]:
        """Apply several in one commit, and answer each."""

        def take(session: Session) -> list[Report]:
            reports = []
            for envelopes in turns:
                reports.append(report := receive(session, envelopes))
                report.add(end_turn(session, report.rebuilt))
            return reports

        return await self.keeper.use(session_id, take)

    async def send_batches(
        self,
        session_id: str,
        batches: AsyncIterable[Sequence[Json | Fault]],
        idempotency_key: str | None = None,
    ) -> Report:
        """Apply a turn as it arrives. Each batch is committed, and shown, before the next."""
        report, keeper = Report(), self.keeper
        progress = None if idempotency_key is None else Progress(idempotency_key)
        async for batch in batches:
            if progress is None:
                report.add(await keeper.use(session_id, partial(receive, envelopes=batch)))
                continue
            answer = await keeper.use(
                session_id, partial(receive_once, envelopes=batch, progress=progress)
            )
            if isinstance(answer, KeyReused):
                raise answer
            report.add(answer[0])
            progress = answer[1]
        if progress and not await keeper.read(
            session_id, partial(is_caught_up, progress=progress), heard=True
        ):
            raise KeyReused
        if report.rebuilt:
            report.add(
                await keeper.read(
                    session_id, partial(end_turn, surface_ids=report.rebuilt), heard=True
                )
            )
        return report

    async def post(
        self, session_id: str, post: Post, files: Mapping[str, File]
    ) -> tuple[Outcome, int]:
        """Returns what came of a viewer's post, and the revision that holds its edits."""
        with self.keeper.seats.hold(session_id):
            refused = None
            for digest, file in files.items():
                try:
                    post.files[digest] = await keep_file(self.keeper, session_id, digest, file)
                except FileRefused as refusal:
                    refused, post.press = Outcome(str(refusal)), None
            result = await self._gate.take(session_id, post)
            return refused or result, await self.keeper.read(session_id, _revision, heard=True)

    async def adopt_locale(
        self, session_id: str, language: str | None, timezone: str | None, *, unwatched: bool
    ) -> None:
        """Follow the browser where the host set nothing; with `unwatched`, if no page is open."""

        def change(session: Session) -> Localize | None:
            terms, now = session.terms, session.view.stage.locale
            wanted = (
                terms.language or language or now.language,
                terms.timezone or timezone or now.zone.key,
            )
            is_new = wanted != (now.language, now.zone.key)
            return Localize(*wanted) if is_new and not (unwatched and seat.pages) else None

        with self.keeper.seats.hold(session_id) as seat:
            if localize := await self.keeper.read(session_id, change):
                await self.keeper.use(session_id, lambda session: session.apply(localize, []))

    async def allow_stream(self, session_id: str) -> None:
        """Raises `TooMany`. Ask before the answer starts, while it can still be a refusal."""
        with self.keeper.seats.hold(session_id) as seat:
            most = (await self.terms(session_id)).limits.streams
            if seat.streams >= most:
                raise TooMany(f"The session has too many streams: the limit 'streams' is {most:,}.")

    async def patches(self, session_id: str, shown: int) -> AsyncGenerator[tuple[int, str]]:
        """Revisions and their patches for one page, each made when the page is ready for it."""

        def catch_up(session: Session) -> tuple[int, str]:
            return session.view.revision, session.view.patch_since(shown)

        with self._streaming(session_id, pages=1) as seat:
            while True:
                moved = seat.moved
                is_slow = seat.session is None or not seat.session.view.is_near(shown)
                revision, patch = await self.keeper.read(
                    session_id, catch_up, heard=True, slow=is_slow
                )
                if revision != shown:
                    shown = revision
                    yield revision, patch
                    del patch
                await moved.wait()

    async def await_reply(self, session_id: str, revision: int, seconds: float) -> None:
        """Wait a little for the agent to answer what was posted at a revision, and to finish."""

        def is_awaited(session: Session) -> bool:
            if session.terms.connected:
                return session.deliveries.is_waiting
            return session.view.revision == revision

        with self.keeper.seats.hold(session_id) as seat, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                moved = seat.moved
                while await self.keeper.read(session_id, is_awaited, heard=True):
                    await moved.wait()
                    moved = seat.moved
                while True:
                    await asyncio.wait_for(seat.moved.wait(), seconds / 20)

    async def events(self, session_id: str, after: int, as_host: bool) -> list[dict[str, Json]]:
        """An agent that calls the API does not see what is meant for the connected one."""
        while rows := await self.keeper.store.events(session_id, after, PAGE_SIZE):
            after, opened = rows[-1][0], self._unseal(rows, session_id)
            if events := [_public(one) for one in opened if as_host or not one["for_connected"]]:
                return events
        return []

    async def follow_events(
        self, session_id: str, after: int, as_host: bool
    ) -> AsyncGenerator[dict[str, Json]]:
        with self._streaming(session_id, pages=0) as seat:
            while True:
                moved = seat.moved
                await self.terms(session_id)
                events = await self.events(session_id, after, as_host)
                for event in events:
                    after = event["id"]
                    yield event
                if not events:
                    await moved.wait()

    async def audit(self, tenant: str, session_id: str | None, after: int) -> list[dict[str, Json]]:
        rows = await self.keeper.store.audit(tenant, session_id, after, PAGE_SIZE)
        return self._unseal(rows, tenant)

    @contextmanager
    def _streaming(self, session_id: str, pages: int) -> Iterator[Seat]:
        with self.keeper.seats.hold(session_id) as seat, metrics.STREAMS.track_inprogress():
            seat.streams += 1
            seat.pages += pages
            try:
                yield seat
            finally:
                seat.streams -= 1
                seat.pages -= pages

    def _unseal(self, rows: list[tuple[int, bytes]], owner: str) -> list[dict[str, Json]]:
        opened = ((number, self.keeper.sealer.open(sealed, owner)) for number, sealed in rows)
        return [{"id": number, **msgspec.json.decode(plain)} for number, plain in opened]


def _revision(session: Session) -> int:
    return session.view.revision


def _public(event: dict[str, Json]) -> dict[str, Json]:
    shown = ("id", "message", "metadata", "user", *["text"] * (event["text"] is not None))
    return {name: event[name] for name in shown}
