"""A WebSocket for agents that connect to this server: messages in, events out."""

import asyncio
from contextlib import aclosing, suppress

import msgspec
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from ...exceptions import NoSuchSession, StoreUnavailable, TooMany
from ...protocol.values import Json
from ...protocol.versions import client_capabilities
from ..auth.credentials import Caller
from ..bodies import MessageBody
from ..services import services_of
from .sessions import After

_FRAMES_WAITING = 64
_MOST_WAITING_BYTES = 16 * 1024
_REVOKED = (4401, "The API key has been revoked.")
_SESSION_ENDED = (4404, "The session has ended.")
_TRY_AGAIN_LATER = 1013

router = APIRouter(prefix="/api")


class _Revoked(Exception):
    pass


@router.websocket("/sessions/{session_id}/socket")
async def agent_socket(
    socket: WebSocket, session_id: str, caller: Caller, after: After = 0
) -> None:
    sessions = services_of(socket).sessions
    await sessions.streams.allow_stream(session_id)
    config, tenant = await sessions.config_and_tenant(session_id)
    waiting = asyncio.Queue[list[Json]](_FRAMES_WAITING)

    async def send(kind: str, body: Json) -> None:
        await socket.send_text(msgspec.json.encode({"type": kind, **body}).decode())

    async def read_frames() -> None:
        waiting_bytes = 0
        while (frame := await socket.receive())["type"] == "websocket.receive":
            body = frame.pop("bytes", None) or frame.pop("text", "").encode()
            waiting_bytes = len(body) + (0 if waiting.empty() else waiting_bytes)
            with MessageBody(socket, config.limits) as intake:
                await waiting.put(await intake.close(body))
                del body
                if waiting_bytes > _MOST_WAITING_BYTES:
                    await waiting.join()
        await waiting.join()
        raise WebSocketDisconnect

    async def apply_frames() -> None:
        """Apply frames in order. Those that came during one commit share the next."""
        while True:
            turns = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
            if not await caller.is_valid():
                raise _Revoked
            reports = await sessions.send_turns(session_id, turns)
            del turns
            for report in reports:
                with suppress(WebSocketDisconnect, RuntimeError):
                    await send("report", report.as_json())
                waiting.task_done()

    async def give_events() -> None:
        events = sessions.streams.follow_events(session_id, after, caller.is_host, caller.is_valid)
        async with aclosing(events):
            async for event in events:
                await send("event", event)
                del event
        raise _Revoked

    await socket.accept()
    ending = None
    try:
        await send("hello", {"a2uiClientCapabilities": client_capabilities(tenant.catalogs)})
        async with asyncio.TaskGroup() as group:
            group.create_task(read_frames())
            group.create_task(apply_frames())
            group.create_task(give_events())
    except* WebSocketDisconnect:
        pass
    except* _Revoked:
        ending = _REVOKED
    except* NoSuchSession:
        ending = _SESSION_ENDED
    except* StoreUnavailable:
        ending = (_TRY_AGAIN_LATER, "The store is unavailable.")
    except* TooMany as refusals:
        ending = (_TRY_AGAIN_LATER, str(refusals.exceptions[0]))
    if ending:
        with suppress(RuntimeError, WebSocketDisconnect):
            await socket.close(*ending)
