"""Everything that a host, an agent or a viewer can do with a session."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import msgspec

from ..protocol.faults import Fault
from ..protocol.values import Json
from ..tenants.tenant import Tenant
from .conversation import post_event
from .keeper import Keeper
from .messages import Report, end_turn, receive
from .policy import Policy
from .posts import Attempt, Outcome, Post, conclude, take_post
from .records import Event, Localize, Terms
from .session import Session

PAGE_SIZE = 1000
"""The most events or audit entries in one answer."""

logger = logging.getLogger(__name__)


class Sessions:
    def __init__(self, keeper: Keeper, policy: Policy) -> None:
        self.keeper = keeper
        self._policy = policy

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
        return await self.keeper.use(session_id, lambda session: session.terms)

    async def standing(self, session_id: str) -> tuple[Terms, Tenant]:
        terms = await self.terms(session_id)
        return terms, await self.keeper.tenants.get(terms.tenant)

    async def send(self, session_id: str, envelopes: Sequence[Json | Fault]) -> Report:
        """Apply a whole turn of an agent's messages."""

        async def one_batch() -> AsyncGenerator[Sequence[Json | Fault]]:
            yield envelopes

        return await self.send_batches(session_id, one_batch())

    async def send_batches(
        self, session_id: str, batches: AsyncIterable[Sequence[Json | Fault]]
    ) -> Report:
        """Apply a turn as it arrives. Each batch is committed, and shown, before the next."""
        report = Report()
        async for batch in batches:
            report.add(await self.keeper.use(session_id, partial(receive, envelopes=batch)))
        if report.rebuilt:
            finish = partial(end_turn, surface_ids=report.rebuilt)
            report.add(await self.keeper.use(session_id, finish))
        return report

    async def post(self, session_id: str, post: Post) -> tuple[Outcome, int]:
        """Returns what came of a viewer's post, and the revision that holds its edits."""
        with self.keeper.seat(session_id):
            result = await self.keeper.use(session_id, partial(take_post, post=post))
            if isinstance(result, Attempt):
                result = await self._authorize(result)
            return result, await self.keeper.use(session_id, lambda session: session.view.revision)

    async def adopt_locale(
        self, session_id: str, language: str | None, timezone: str | None, *, unwatched: bool
    ) -> None:
        """Follow the browser where the host set nothing; with `unwatched`, if no page is open."""

        def adopt(session: Session) -> None:
            terms, now = session.terms, session.view.stage.locale
            wanted = (
                terms.language or language or now.language,
                terms.timezone or timezone or now.zone.key,
            )
            if wanted != (now.language, now.zone.key) and not (unwatched and seat.pages):
                session.apply(Localize(*wanted), [])

        with self.keeper.seat(session_id) as seat:
            await self.keeper.use(session_id, adopt)

    async def patches(self, session_id: str, shown: int) -> AsyncGenerator[tuple[int, str]]:
        """Revisions and their patches for one page, each made when the page is ready for it."""

        def catch_up(session: Session) -> tuple[int, str]:
            return session.view.revision, session.view.patch_since(shown)

        with self.keeper.seat(session_id) as seat:
            seat.pages += 1
            try:
                while True:
                    moved = seat.moved
                    revision, patch = await self.keeper.use(session_id, catch_up)
                    if revision != shown:
                        shown = revision
                        yield revision, patch
                    await moved.wait()
            finally:
                seat.pages -= 1

    async def await_reply(self, session_id: str, revision: int, seconds: float) -> None:
        """Wait a little for the agent to answer what was posted at a revision, and to finish."""

        def is_awaited(session: Session) -> bool:
            if session.terms.connected:
                return session.deliveries.is_waiting
            return session.view.revision == revision

        with self.keeper.seat(session_id) as seat, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                moved = seat.moved
                while await self.keeper.use(session_id, is_awaited):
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
        with self.keeper.seat(session_id) as seat:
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

    async def _authorize(self, attempt: Attempt) -> Outcome:
        request = attempt.request
        terms, tenant = await self.standing(request.session_id)
        decision = await self._policy.decide(request, terms, tenant.settings)
        logger.log(
            logging.INFO if decision.allowed else logging.WARNING,
            "%s action %r in session %s: %s",
            "Allowed" if decision.allowed else "Denied",
            request.name[:200],
            request.session_id,
            decision.rule,
        )
        record = partial(conclude, attempt=attempt, decision=decision, now=datetime.now(UTC))
        return await self.keeper.use(request.session_id, record)

    def _unseal(self, rows: list[tuple[int, bytes]], owner: str) -> list[dict[str, Json]]:
        opened = ((number, self.keeper.sealer.open(sealed, owner)) for number, sealed in rows)
        return [{"id": number, **msgspec.json.decode(plain)} for number, plain in opened]


def _public(event: dict[str, Json]) -> dict[str, Json]:
    shown = ("id", "message", "metadata", "user", *["text"] * (event["text"] is not None))
    return {name: event[name] for name in shown}
