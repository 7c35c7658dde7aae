"""Takes each press and function call through its checks and the policy, and then to the agent."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from .. import metrics
from ..exceptions import NoSuchSession, StoreUnavailable, TooMany
from ..protocol.weight import text_weight
from .actions import AwaitingCalls, AwaitingMatches, CheckedPress, Post, conclude, take_post
from .edits import run_patterns
from .function_calls import CallGroup, call_for_press, make_calls, next_calls
from .outcomes import Outcome
from .policy import CHECK_SECONDS, ActionRequest, Decision, Policy
from .repository import SessionRepository
from .state import Session

# A pattern's result can decide which others run, and the agent can change them meanwhile.
_MOST_MATCHING_ROUNDS = 5
_LATE = Outcome("not_answered_in_time")

logger = logging.getLogger(__name__)


class ActionDispatcher:
    def __init__(self, repository: SessionRepository, policy: Policy) -> None:
        self._repository, self._policy = repository, policy
        self._asking: dict[str, asyncio.Task[None]] = {}
        repository.subscribe(self._start_asking)

    async def take(self, session_id: str, post: Post) -> Outcome:
        result = await self._take_and_check(session_id, post)
        if isinstance(result, AwaitingCalls):
            result = await self._press_once_answered(session_id, post, result)
        if isinstance(result, CheckedPress):
            result = await self._authorize(result)
        return result

    async def _take_and_check(
        self, session_id: str, post: Post
    ) -> Outcome | CheckedPress | AwaitingCalls:
        """Take a post, and run the patterns that it leaves to be run on drafts."""
        outcome = None
        for _ in range(_MOST_MATCHING_ROUNDS):
            result = await self._repository.transact(session_id, partial(take_post, post=post))
            if not isinstance(result, AwaitingMatches):
                return outcome or result
            config, outcome = await self._repository.config(session_id), outcome or result.outcome
            run = partial(run_patterns, result.pending_matches, config.limits)
            matches = await self._repository.scheduler.run_blocking(config.tenant, "patterns", run)
            post = Post(matches=matches) if outcome else post.continued(matches)
        return outcome or _LATE

    async def _press_once_answered(
        self, session_id: str, post: Post, awaiting: AwaitingCalls
    ) -> Outcome | CheckedPress:
        with self._repository.cache.hold(session_id) as cached, suppress(TimeoutError):
            async with asyncio.timeout(CHECK_SECONDS):
                while True:
                    moved = cached.moved
                    await self._ask_for_press(session_id, awaiting, post)
                    result = await self._take_and_check(session_id, post.continued())
                    if not isinstance(result, AwaitingCalls):
                        return result
                    awaiting = result
                    await moved.wait()
        return _LATE

    async def _ask_for_press(self, session_id: str, awaiting: AwaitingCalls, post: Post) -> None:
        for call in awaiting.pending_calls:
            find_call = partial(
                call_for_press,
                surface_id=awaiting.surface_id,
                call=call,
                user=post.user,
            )
            if calls := await self._repository.read(session_id, find_call, heard=True):
                await self._ask(calls)

    def _start_asking(self, session: Session, _: bool) -> None:
        """Make the calls to the agent's functions that a session's page needs."""
        session_id = session.id

        async def ask_all() -> None:
            try:
                with suppress(NoSuchSession, StoreUnavailable, TooMany):
                    while calls := await self._repository.read(session_id, next_calls, heard=True):
                        await self._ask(calls)
            finally:
                del self._asking[session_id]

        if session_id not in self._asking and session.view.trees_with_calls():
            self._asking[session_id] = asyncio.create_task(ask_all())

    async def _ask(self, calls: CallGroup) -> None:
        decision, now = await self._decide(calls.request), datetime.now(UTC)
        record = partial(make_calls, calls=calls, decision=decision, now=now)
        await self._repository.transact(calls.request.session_id, record)

    async def _authorize(self, press: CheckedPress) -> Outcome:
        request, payload = press.request, press.payload
        with self._repository.memory.for_transfer(
            request.tenant, request.session_id
        ) as reservation:
            reservation.resize(payload.size + text_weight(payload.context))
            decision = await self._decide(request)
            record = partial(conclude, press=press, decision=decision, now=datetime.now(UTC))
            return await self._repository.transact(request.session_id, record)

    async def _decide(self, request: ActionRequest) -> Decision:
        config, tenant = await self._repository.config_and_tenant(request.session_id)
        decision = await self._policy.decide(request, config, tenant.settings)
        logger.log(
            logging.INFO if decision.allowed else logging.WARNING,
            "%s action %r in session %s: %s",
            "Allowed" if decision.allowed else "Denied",
            request.name[:200],
            request.session_id,
            decision.rule,
            extra={"session": request.session_id, "tenant": request.tenant},
        )
        metrics.ACTIONS.labels("allowed" if decision.allowed else "denied").inc()
        return decision
