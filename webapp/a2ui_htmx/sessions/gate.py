"""The way from a page to the agent: every press and call waits here for the policy."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from ..stores.base import StoreUnavailable
from ..surface.controls import Question
from . import metrics
from .calls import ask, open_questions, request_for
from .keeper import Keeper, NoSuchSession
from .policy import CHECK_SECONDS, ActionRequest, Decision, Policy
from .posts import Attempt, Outcome, Post, Undecided, conclude, take_post
from .records import User

logger = logging.getLogger(__name__)


class Gate:
    def __init__(self, keeper: Keeper, policy: Policy) -> None:
        self._keeper, self._policy = keeper, policy
        self._asking: dict[str, asyncio.Task[None]] = {}
        keeper.on_questions = self._start_asking

    async def take(self, session_id: str, post: Post) -> Outcome:
        result = await self._keeper.use(session_id, partial(take_post, post=post))
        if isinstance(result, Undecided):
            result = await self._press_once_answered(session_id, post, result)
        if isinstance(result, Attempt):
            result = await self._authorize(result)
        return result

    async def _press_once_answered(
        self, session_id: str, post: Post, undecided: Undecided
    ) -> Outcome | Attempt:
        press_again = partial(take_post, post=replace(post, edits={}, files={}))
        with self._keeper.seats.hold(session_id) as seat, suppress(TimeoutError):
            async with asyncio.timeout(CHECK_SECONDS):
                while True:
                    moved = seat.moved
                    for question in undecided.questions:
                        await self._ask(session_id, undecided.surface_id, question, post.user)
                    result = await self._keeper.use(session_id, press_again)
                    if not isinstance(result, Undecided):
                        return result
                    undecided = result
                    await moved.wait()
        return Outcome("not_answered_in_time")

    def _start_asking(self, session_id: str) -> None:
        async def ask_all() -> None:
            try:
                with suppress(NoSuchSession, StoreUnavailable):
                    while waiting := await self._keeper.read(
                        session_id, open_questions, heard=True
                    ):
                        await self._ask(session_id, *waiting[0])
            finally:
                del self._asking[session_id]

        if session_id not in self._asking:
            self._asking[session_id] = asyncio.create_task(ask_all())

    async def _ask(
        self, session_id: str, surface_id: str, question: Question, user: User | None = None
    ) -> None:
        pose = partial(request_for, surface_id=surface_id, question=question, user=user)
        if request := await self._keeper.read(session_id, pose, heard=True):
            decision, now = await self._decide(request), datetime.now(UTC)
            record = partial(ask, request=request, question=question, decision=decision, now=now)
            await self._keeper.use(session_id, record)

    async def _authorize(self, attempt: Attempt) -> Outcome:
        decision = await self._decide(attempt.request)
        record = partial(conclude, attempt=attempt, decision=decision, now=datetime.now(UTC))
        return await self._keeper.use(attempt.request.session_id, record)

    async def _decide(self, request: ActionRequest) -> Decision:
        terms = await self._keeper.read(request.session_id, lambda one: one.terms, heard=True)
        tenant = await self._keeper.tenants.get(terms.tenant)
        decision = await self._policy.decide(request, terms, tenant.settings)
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
