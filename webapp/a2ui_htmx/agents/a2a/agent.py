"""A2A 0.3 and 1.0, as JSON-RPC. The SDKs pin each other's versions, so none is used here."""

import asyncio
import logging
from contextlib import suppress

import httpx2

from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.limits import Limits
from ...protocol.values import Json
from ...tenants.settings import AgentSettings
from ..http import documents, request
from ..turn import Turn
from .card import Card
from .reply import ONGOING, Reply, forget_task

_POLL_SECONDS = 0.5
# How the SDKs refuse a message for a task that is unknown or over.
_TASK_GONE = (-32001, -32004, -32602)

logger = logging.getLogger(__name__)


class _Refused(AgentFailed):
    def __init__(self, error: Json) -> None:
        super().__init__(f"the agent answered {error.get('code')}: {error.get('message')}")
        self.code = error.get("code")


class A2aAgent:
    def __init__(self, settings: AgentSettings, http: httpx2.AsyncClient, card: Card) -> None:
        self._settings, self._http, self._card = settings, http, card

    async def __call__(self, turn: Turn) -> None:
        card = self._card
        if card.problem and "contextId" not in turn.memory:
            logger.warning(card.problem)
            await turn.note("text_only")
        reply, params = Reply(turn), {"message": self._message(turn, card)}
        methods = (
            ("SendStreamingMessage", "message/stream")
            if card.streams
            else ("SendMessage", "message/send")
        )
        try:
            await self._call(card, methods, params, reply)
            while not card.streams and reply.state in ONGOING:
                await asyncio.sleep(_POLL_SECONDS)
                await self._call(card, ("GetTask", "tasks/get"), {"id": reply.task_id}, reply)
        except _Refused as refusal:
            if refusal.code in _TASK_GONE and reply.state is None and "taskId" in turn.memory:
                # The message was not taken, so it can go again, to begin a new task.
                forget_task(turn)
                refusal.unreached = True
            raise
        except asyncio.CancelledError:
            if reply.task_id:
                forget_task(turn)
            await self._cancel(card, reply.task_id)
            raise
        await reply.end()

    def _message(self, turn: Turn, card: Card) -> Json:
        data = [turn.message] if turn.message else turn.errors
        # One object to a part: 0.3 has no place for a list.
        parts = [
            {"data": one, "metadata": {"mimeType": versions.media_type_of(one)}} for one in data
        ]
        parts += [] if turn.text is None else [{"text": turn.text}]
        capabilities = card.dialect.capabilities_metadata(
            turn.catalog_ids, self._settings.capabilities
        )
        message = {
            "messageId": turn.id,
            "contextId": turn.memory.setdefault("contextId", turn.session_id),
            "role": "ROLE_USER" if card.is_1_0 else "user",
            "parts": parts if card.is_1_0 else [{"kind": next(iter(p)), **p} for p in parts],
            "extensions": [card.extension] if card.extension else [],
            "metadata": {
                **capabilities,
                **turn.metadata,
            },
        }
        if task_id := turn.memory.get("taskId"):
            message["taskId"] = task_id
        return message if card.is_1_0 else {"kind": "message", **message}

    async def _call(
        self, card: Card, methods: tuple[str, str], params: Json, reply: Reply | None
    ) -> None:
        """`methods` holds the name in 1.0, then in 0.3."""
        headers = {"Accept": "text/event-stream, application/json", **self._settings.headers}
        if card.extension:
            headers["A2A-Extensions" if card.is_1_0 else "X-A2A-Extensions"] = card.extension
        if card.is_1_0:
            headers["A2A-Version"] = "1.0"
        body = {"jsonrpc": "2.0", "id": 1, "method": methods[not card.is_1_0], "params": params}
        async with request(self._http, "POST", card.endpoint, headers, body) as response:
            async for answer in documents(response, reply.limits if reply else Limits()):
                if error := answer.get("error"):
                    raise _Refused(error)
                if reply:
                    await reply.take(answer["result"])

    async def _cancel(self, card: Card, task_id: str | None) -> None:
        if task_id:
            with suppress(AgentFailed, TimeoutError):
                async with asyncio.timeout(1):
                    await self._call(card, ("CancelTask", "tasks/cancel"), {"id": task_id}, None)
