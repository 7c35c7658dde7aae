"""A WebSocket for agents that connect to this server: messages in, events out."""

import asyncio
from contextlib import aclosing, suppress

import msgspec
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from ..protocol.reader import MessageReader
from ..protocol.values import Json
from ..render.prompt import client_capabilities
from ..sessions.keeper import NoSuchSession
from ..stores.base import StoreUnavailable
from .api import After
from .credentials import Caller
from .services import services_of

_SESSION_ENDED = 4404
_TRY_AGAIN_LATER = 1013

router = APIRouter(prefix="/api")


@router.websocket("/sessions/{session_id}/socket")
async def agent_socket(
    socket: WebSocket, session_id: str, caller: Caller, after: After = 0
) -> None:
    sessions = services_of(socket).sessions
    await sessions.allow_stream(session_id)
    terms, tenant = await sessions.standing(session_id)

    async def send(kind: str, body: Json) -> None:
        await socket.send_text(msgspec.json.encode({"type": kind, **body}).decode())

    async def take_messages() -> None:
        while (frame := await socket.receive())["type"] == "websocket.receive":
            reader, body = (
                MessageReader(terms.limits),
                frame.get("bytes") or frame.get("text", "").encode(),
            )
            report = await sessions.send(session_id, [*reader.feed(body), *reader.close()])
            await send("report", report.as_json())
        raise WebSocketDisconnect

    async def give_events() -> None:
        async with aclosing(sessions.follow_events(session_id, after, caller == "host")) as events:
            async for event in events:
                await send("event", event)

    await socket.accept()
    code = None
    try:
        await send("hello", {"a2uiClientCapabilities": client_capabilities(tenant.kits)})
        async with asyncio.TaskGroup() as group:
            group.create_task(take_messages())
            group.create_task(give_events())
    except* WebSocketDisconnect:
        pass
    except* NoSuchSession:
        code = _SESSION_ENDED
    except* StoreUnavailable:
        code = _TRY_AGAIN_LATER
    if code:
        with suppress(RuntimeError, WebSocketDisconnect):
            await socket.close(code)
