"""Takes each session's queue to its agent: in order, at least once, and by one worker at a time."""

import asyncio
import logging
import secrets
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec

from ..exceptions import AgentFailed, NoSuchSession, StoreUnavailable, TooMany
from ..metrics import TURNS
from ..protocol.limits import LimitPassed
from ..protocol.weight import text_weight
from ..sessions.deliveries import is_current, new_delivery, note
from ..sessions.ingest import end_turn
from ..sessions.records import Deliveries, Delivery, OutboxEvent, Remember
from ..sessions.repository import SessionRepository
from ..sessions.state import Session
from ..tenants.tenant import Tenant
from .turn import Agent, Turn

BACKOFF_SECONDS = (0.5, 1, 2, 4)
MOST_ERROR_TURNS = 2
"""Errors go back this often for one thing that the viewer did, so two programs cannot loop."""

_LEASE_SECONDS = 9
_SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class DeliveryWorker:
    def __init__(self, repository: SessionRepository, agent_for: Callable[[Tenant], Agent]) -> None:
        self._repository, self._agent_for = repository, agent_for
        self._name = secrets.token_hex(8)
        self._rounds: dict[str, asyncio.Task[None]] = {}
        repository.on_waiting = self._wake

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            self._repository.on_waiting = lambda session_id: None
            tasks = [sweeping, *self._rounds.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _wake(self, session_id: str) -> None:
        if session_id not in self._rounds:
            self._rounds[session_id] = asyncio.create_task(self._serve(session_id))

    async def _sweep(self) -> None:
        """Finds the queues that a stopped worker left."""
        while True:
            with suppress(StoreUnavailable):
                for session_id in await self._repository.store.unclaimed():
                    self._wake(session_id)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _serve(self, session_id: str) -> None:
        claim = partial(self._repository.store.claim, session_id, self._name)
        try:
            with suppress(NoSuchSession, StoreUnavailable, TooMany):
                while await claim(_LEASE_SECONDS):
                    if delivery := await self._repository.transact(session_id, _next):
                        await self._deliver_until_stopped(session_id, delivery)
                    else:
                        await asyncio.sleep(0.01)
        finally:
            del self._rounds[session_id]
            with suppress(StoreUnavailable):
                await claim(0)

    async def _deliver_until_stopped(self, session_id: str, delivery: Delivery) -> None:
        work = asyncio.create_task(self._deliver(session_id, delivery))
        watches = [self._until_stopped(session_id, delivery), self._hold_lease(session_id)]
        tasks = [work, *map(asyncio.create_task, watches)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        for task in done:
            task.result()

    async def _until_stopped(self, session_id: str, delivery: Delivery) -> None:
        with self._repository.cache.hold(session_id) as cached:
            while True:
                moved = cached.moved
                if not await self._repository.read(
                    session_id, partial(is_current, delivery_id=delivery.id), heard=True
                ):
                    return
                await moved.wait()

    async def _hold_lease(self, session_id: str) -> None:
        while await self._repository.store.claim(session_id, self._name, _LEASE_SECONDS):  # noqa: ASYNC110
            await asyncio.sleep(_LEASE_SECONDS / 3)

    async def _deliver(self, session_id: str, delivery: Delivery) -> None:
        transact = partial(self._record, session_id)
        read = partial(self._repository.read, session_id, heard=True)
        for wait in (*BACKOFF_SECONDS, None):
            tenant = await self._repository.tenants.get(
                await read(lambda session: session.config.tenant)
            )
            await transact(partial(_mark, delivery=delivery, started=True))
            turn = await read(partial(Turn, self._repository, tenant=tenant, delivery=delivery))
            failure = await self._run(turn, tenant)
            TURNS.labels("failed" if failure else "answered").inc()
            if failure is None:
                return await transact(partial(_finish, delivery=delivery, turn=turn))
            logger.warning("The agent failed in session %s: %s", session_id, failure)
            if not failure.unreached or wait is None:
                kind = "agent_unreachable" if failure.unreached else "agent_failed"
                return await transact(
                    partial(_mark, delivery=delivery, started=not failure.unreached, failure=kind)
                )
            await transact(partial(_mark, delivery=delivery, started=False))
            await asyncio.sleep(wait)
        return None

    async def _record(self, session_id: str, work: Callable[[Session], None]) -> None:
        """Commit a turn's progress, waiting for memory: a finished turn must not look failed."""
        while True:
            try:
                return await self._repository.transact(session_id, work)
            except TooMany:
                await asyncio.sleep(_SWEEP_SECONDS)

    async def _run(self, turn: Turn, tenant: Tenant) -> AgentFailed | None:
        try:
            await self._agent_for(tenant)(turn)
            await turn.flush()
        except AgentFailed as failure:
            return AgentFailed(repr(tenant.scrub(str(failure))[:500]), unreached=failure.unreached)
        except (LimitPassed, TooMany) as refusal:
            return AgentFailed(str(refusal))
        except Exception as error:
            # Where it happened, but not its text, which may quote what the viewer entered.
            where = "".join(traceback.format_tb(error.__traceback__)[-3:])
            return AgentFailed(f"it raised {type(error).__name__} at\n{where}")
        finally:
            with suppress(Exception):
                await turn.flush()
                await self._record(turn.session_id, partial(_remember, memory=turn.memory))
        return None


def _next(session: Session) -> Delivery | None:
    state = session.deliveries
    if not state.is_waiting:
        return None
    if state.started:
        # A worker died with this under way, and the agent may have acted on it.
        _mark(session, state.queue[0], started=True, failure="agent_failed")
        return None
    return state.queue[0]


def _mark(
    session: Session, delivery: Delivery, *, started: bool, failure: str | None = None
) -> None:
    if not is_current(session, delivery.id):
        return
    queue = session.deliveries.queue
    if failure and delivery.event.errors:
        # The viewer did not ask for this turn, so has nothing to retry.
        session.apply(Deliveries(queue[1:]), [])
    else:
        session.apply(Deliveries(queue, started, failure), [])


def _remember(session: Session, memory: object) -> None:
    if (encoded := msgspec.json.encode(memory)) == session.memory:
        return
    if text_weight(encoded) > session.config.limits.state_bytes:
        logger.warning("In session %s, the agent's memory passed 'state_bytes'", session.id)
    else:
        session.apply(Remember(encoded), [])


def _finish(session: Session, delivery: Delivery, turn: Turn) -> None:
    if not is_current(session, delivery.id):
        return
    queue = session.deliveries.queue[1:]
    errors = turn.report.errors + end_turn(session, turn.report.rebuilt).warnings
    if errors and delivery.retries < MOST_ERROR_TURNS:
        event = OutboxEvent(None, user=delivery.event.user, for_connected=True, errors=errors)
        queue = [new_delivery(event, retries=delivery.retries + 1), *queue]
    elif errors:
        note(session, "partly_shown")
    session.apply(Deliveries(queue), [])
