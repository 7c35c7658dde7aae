"""Sends a turn to an A2A agent, and polls or cancels the task that it starts."""

import asyncio
import logging
from contextlib import suppress

import httpx2

from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.values import Json
from ...tenants.settings import AgentSettings
from ..http import read_documents, request
from ..turn import Turn
from .card import Endpoint, find_endpoint
from .reply import ONGOING, ReplyReader, forget_task
from .wire import RpcError, read_result

_POLL_SECONDS = 0.5
# How the SDKs refuse a message for a task that is unknown or over.
_TASK_GONE = (-32001, -32004, -32602)
_METHODS_IN_0_3 = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
    "CancelTask": "tasks/cancel",
}

logger = logging.getLogger(__name__)


async def connect(settings: AgentSettings, http: httpx2.AsyncClient) -> "A2aAgent":
    return A2aAgent(settings, http, await find_endpoint(http, str(settings.url), settings.headers))


class A2aAgent:
    def __init__(self, settings: AgentSettings, http: httpx2.AsyncClient, endpoint: Endpoint):
        self._settings = settings
        self._http = http
        self.endpoint = endpoint

    async def __call__(self, turn: Turn) -> None:
        if self.endpoint.warning and "contextId" not in turn.memory:
            logger.warning(self.endpoint.warning)
            await turn.note("text_only")
        reply = ReplyReader(turn)
        method = "SendStreamingMessage" if self.endpoint.streams else "SendMessage"
        try:
            await self._call(turn, method, {"message": self._message(turn)}, reply)
            while not self.endpoint.streams and reply.state in ONGOING:
                await asyncio.sleep(_POLL_SECONDS)
                await self._call(turn, "GetTask", {"id": reply.task_id}, reply)
        except RpcError as error:
            if error.code in _TASK_GONE and reply.state is None and "taskId" in turn.memory:
                # The message was not taken, so it can go again, to begin a new task.
                forget_task(turn)
                error.unreached = True
            raise
        except asyncio.CancelledError:
            if reply.task_id:
                forget_task(turn)
                with suppress(AgentFailed, TimeoutError):
                    async with asyncio.timeout(1):
                        await self._call(turn, "CancelTask", {"id": reply.task_id})
            raise
        await reply.end()

    def _message(self, turn: Turn) -> dict[str, Json]:
        # One object to a part: 0.3 has no place for a list.
        parts: list[dict[str, Json]] = [
            {"data": one, "metadata": {"mimeType": versions.media_type_of(one)}}
            for one in ([turn.message] if turn.message else turn.errors)
        ]
        if turn.text is not None:
            parts.append({"text": turn.text})
        capabilities = self.endpoint.dialect.capabilities_metadata(
            turn.catalog_ids, self._settings.capabilities
        )
        message = {
            "messageId": turn.id,
            "contextId": turn.memory.setdefault("contextId", turn.session_id),
            "extensions": [self.endpoint.extension] if self.endpoint.extension else [],
            "metadata": {**capabilities, **turn.metadata},
        }
        if task_id := turn.memory.get("taskId"):
            message["taskId"] = task_id
        if self.endpoint.is_1_0:
            return {**message, "role": "ROLE_USER", "parts": parts}
        parts = [{"kind": "text" if "text" in part else "data", **part} for part in parts]
        return {"kind": "message", **message, "role": "user", "parts": parts}

    async def _call(
        self, turn: Turn, method: str, params: dict[str, Json], reply: ReplyReader | None = None
    ) -> None:
        """Call a method by its name in 1.0, and pass each result to `reply`."""
        endpoint = self.endpoint
        headers = {"Accept": "text/event-stream, application/json", **self._settings.headers}
        if endpoint.is_1_0:
            headers["A2A-Version"] = "1.0"
        else:
            method = _METHODS_IN_0_3[method]
        if endpoint.extension:
            name = "A2A-Extensions" if endpoint.is_1_0 else "X-A2A-Extensions"
            headers[name] = endpoint.extension
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        async with request(self._http, "POST", endpoint.url, headers, body) as response:
            async for document in read_documents(response, turn.limits):
                if reply and (result := read_result(document)):
                    await reply.take(result)
