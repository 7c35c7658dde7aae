"""Takes each session's queue to its agent: in order, at least once, and by one worker at a time."""

import asyncio
import logging
import secrets
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from ..conversation.queue import Delivery
from ..exceptions import AgentFailed, NoSuchSession, StoreUnavailable, TooMany
from ..metrics import TURNS
from ..protocol.limits import LimitPassed
from ..scheduler import Scheduler
from ..sessions.service import SessionService
from ..tenants.tenant import Tenant
from .registry import AgentRegistry
from .turn import Turn

BACKOFF_SECONDS = (0.5, 1, 2, 4)
_LEASE_SECONDS = 9
_SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class DeliveryWorker:
    def __init__(self, sessions: SessionService, scheduler: Scheduler, agents: AgentRegistry):
        self._sessions, self._scheduler, self._agents = sessions, scheduler, agents
        self._turns = sessions.turns
        self._name = secrets.token_hex(8)
        self._serving: dict[str, asyncio.Task[None]] = {}
        self._is_running = False
        self._turns.subscribe(self._wake)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._is_running = True
        sweeping = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            self._is_running = False
            tasks = [sweeping, *self._serving.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _wake(self, session_id: str) -> None:
        if self._is_running and session_id not in self._serving:
            self._serving[session_id] = asyncio.create_task(self._serve(session_id))

    async def _sweep(self) -> None:
        """Find the queues that a stopped worker left."""
        while True:
            with suppress(StoreUnavailable):
                for session_id in await self._turns.unclaimed():
                    self._wake(session_id)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _serve(self, session_id: str) -> None:
        """Make a session's deliveries for as long as it has any, and this worker has the lease."""
        claim = partial(self._turns.claim, session_id, self._name)
        try:
            with suppress(NoSuchSession, StoreUnavailable, TooMany):
                while await claim(_LEASE_SECONDS):
                    if delivery := await self._turns.next_delivery(session_id):
                        await self._deliver_until_stopped(session_id, delivery)
                    else:
                        await asyncio.sleep(0.01)
        finally:
            del self._serving[session_id]
            with suppress(StoreUnavailable):
                await claim(0)

    async def _deliver_until_stopped(self, session_id: str, delivery: Delivery) -> None:
        tasks = [
            asyncio.create_task(self._deliver(session_id, delivery)),
            asyncio.create_task(self._turns.until_stopped(session_id, delivery)),
            asyncio.create_task(self._hold_lease(session_id)),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        for task in done:
            task.result()

    async def _hold_lease(self, session_id: str) -> None:
        while await self._turns.claim(session_id, self._name, _LEASE_SECONDS):  # noqa: ASYNC110
            await asyncio.sleep(_LEASE_SECONDS / 3)

    async def _deliver(self, session_id: str, delivery: Delivery) -> None:
        """Run one turn, and again after a pause while the agent cannot be reached."""
        for wait in (*BACKOFF_SECONDS, None):
            start = await self._turns.begin(session_id, delivery)
            turn = Turn(self._sessions, self._scheduler, start)
            failure = await self._run(turn, start.tenant)
            TURNS.labels("failed" if failure else "answered").inc()
            if failure is None:
                await self._turns.finish(start, turn.report)
                return
            logger.warning("The agent failed in session %s: %s", session_id, failure)
            if not failure.unreached or wait is None:
                notice = "agent_unreachable" if failure.unreached else "agent_failed"
                await self._turns.mark(start, started=not failure.unreached, failure=notice)
                return
            await self._turns.mark(start, started=False)
            await asyncio.sleep(wait)

    async def _run(self, turn: Turn, tenant: Tenant) -> AgentFailed | None:
        """Call the agent. Returns how it failed, in words that are safe to log."""
        try:
            await self._agents.agent_for(tenant)(turn)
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
            with suppress(Exception):
                await self._turns.save_memory(turn.session_id, turn.memory)
        return None
