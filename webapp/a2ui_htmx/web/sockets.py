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

_FRAMES_WAITING = 64
_SMALL_FRAME_BYTES = 16 * 1024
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
    waiting = asyncio.Queue[list[Json]](_FRAMES_WAITING)

    async def send(kind: str, body: Json) -> None:
        await socket.send_text(msgspec.json.encode({"type": kind, **body}).decode())

    async def read_frames() -> None:
        while (frame := await socket.receive())["type"] == "websocket.receive":
            body = frame.get("bytes") or frame.get("text", "").encode()
            reader = MessageReader(terms.limits)
            await waiting.put([*reader.feed(body), *reader.close()])
            if len(body) > _SMALL_FRAME_BYTES:
                await waiting.join()
        await waiting.join()
        raise WebSocketDisconnect

    async def apply_frames() -> None:
        """Frames that came during one commit share the next."""
        while True:
            turns = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
            for report in await sessions.send_turns(session_id, turns):
                with suppress(WebSocketDisconnect, RuntimeError):
                    await send("report", report.as_json())
                waiting.task_done()

    async def give_events() -> None:
        async with aclosing(sessions.follow_events(session_id, after, caller == "host")) as events:
            async for event in events:
                await send("event", event)

    await socket.accept()
    code = None
    try:
        await send("hello", {"a2uiClientCapabilities": client_capabilities(tenant.kits)})
        async with asyncio.TaskGroup() as group:
            group.create_task(read_frames())
            group.create_task(apply_frames())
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
