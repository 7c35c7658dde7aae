"""The way from a page to the agent: every press and call waits here for the policy."""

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
from .function_calls import Calls, call_for_press, make_calls, next_calls
from .outcomes import Outcome
from .policy import CHECK_SECONDS, ActionRequest, Decision, Policy
from .repository import SessionRepository

# A pattern's result can decide which others run, and the agent can change them meanwhile.
_MOST_MATCHING_ROUNDS = 5
_LATE = Outcome("not_answered_in_time")

logger = logging.getLogger(__name__)


class ActionDispatcher:
    def __init__(self, repository: SessionRepository, policy: Policy) -> None:
        self._repository, self._policy = repository, policy
        self._asking: dict[str, asyncio.Task[None]] = {}
        repository.on_questions = self._start_asking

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
            run = partial(run_patterns, result.unmatched, config.limits)
            matches = await self._repository.scheduler.run_blocking(config.tenant, "patterns", run)
            post = Post(matches=matches) if outcome else post.continued(matches)
        return outcome or _LATE

    async def _press_once_answered(
        self, session_id: str, post: Post, undecided: AwaitingCalls
    ) -> Outcome | CheckedPress:
        with self._repository.cache.hold(session_id) as cached, suppress(TimeoutError):
            async with asyncio.timeout(CHECK_SECONDS):
                while True:
                    moved = cached.moved
                    await self._ask_for_press(session_id, undecided, post)
                    result = await self._take_and_check(session_id, post.continued())
                    if not isinstance(result, AwaitingCalls):
                        return result
                    undecided = result
                    await moved.wait()
        return _LATE

    async def _ask_for_press(self, session_id: str, undecided: AwaitingCalls, post: Post) -> None:
        for pending_call in undecided.pending_calls:
            pose = partial(
                call_for_press,
                surface_id=undecided.surface_id,
                pending_call=pending_call,
                user=post.user,
            )
            if calls := await self._repository.read(session_id, pose, heard=True):
                await self._ask(calls)

    def _start_asking(self, session_id: str) -> None:
        async def ask_all() -> None:
            try:
                with suppress(NoSuchSession, StoreUnavailable, TooMany):
                    while calls := await self._repository.read(session_id, next_calls, heard=True):
                        await self._ask(calls)
            finally:
                del self._asking[session_id]

        if session_id not in self._asking:
            self._asking[session_id] = asyncio.create_task(ask_all())

    async def _ask(self, calls: Calls) -> None:
        decision, now = await self._decide(calls.request), datetime.now(UTC)
        record = partial(make_calls, calls=calls, decision=decision, now=now)
        await self._repository.transact(calls.request.session_id, record)

    async def _authorize(self, attempt: CheckedPress) -> Outcome:
        request, payload = attempt.request, attempt.payload
        with self._repository.memory.for_transfer(
            request.tenant, request.session_id
        ) as reservation:
            reservation.resize(payload.size + text_weight(payload.context))
            decision = await self._decide(request)
            record = partial(conclude, attempt=attempt, decision=decision, now=datetime.now(UTC))
            return await self._repository.transact(request.session_id, record)

    async def _decide(self, request: ActionRequest) -> Decision:
        config = await self._repository.config(request.session_id)
        tenant = await self._repository.tenants.get(config.tenant)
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
