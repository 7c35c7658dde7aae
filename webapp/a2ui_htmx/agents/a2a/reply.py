"""Reads an A2A agent's answer, with the allowances that real agents need."""

import asyncio

from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.values import Json
from ..streaming import Repeats
from ..turn import Turn
from .text import Narration

ONGOING = ("submitted", "working")
_OPEN = ("input-required", "auth-required")
_FAILED = ("failed", "rejected")
_CLOSED = ("completed", "canceled", *_FAILED)


class Reply:
    """Shows what an agent sends in one turn, each thing once."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.limits = turn.limits
        self.task_id: str | None = None
        self.state: str | None = None
        self._seen_ids: set[str] = set()
        self._repeats = Repeats()
        self._text = Narration(turn)
        self._artifact_data: dict[str | None, list[Json]] = {}
        self._held: Json = None
        self._has_data = False

    async def take(self, result: Json) -> None:
        # 1.0 wraps each kind of result in a key; 0.3 gives it bare.
        wrappers = ("task", "message", "statusUpdate", "artifactUpdate")
        item = next((result[key] for key in wrappers if key in result), result)
        self._turn.memory["contextId"] = item.get("contextId") or self._turn.memory["contextId"]
        if "parts" in item:
            self._enter(self.state or "completed")
            await self._message(item)
            return
        self.task_id = item.get("taskId") or item.get("id") or self.task_id
        history = item.get("history") or []
        # A task that goes on over several turns still holds the earlier ones.
        ours = [index for index, one in enumerate(history) if one.get("messageId") == self._turn.id]
        for message in history[ours[0] if ours else 0 :]:
            await self._message(message)
        if status := item.get("status"):
            self._enter(status["state"].removeprefix("TASK_STATE_").lower().replace("_", "-"))
            source = (item.get("metadata") or {}).get("adk_event_id")
            message = status.get("message") or {}
            await self._message(message, source, is_last=self.state not in ONGOING)
        if "artifact" in item:
            await self._artifact(item["artifact"], append=bool(item.get("append")))
            if item.get("lastChunk"):
                await self._text.end_artifact(item["artifact"].get("artifactId"))
        for artifact in item.get("artifacts") or () if self.state not in ONGOING else ():
            if artifact.get("artifactId") not in self._turn.memory.get("artifacts", ()):
                await self._artifact(artifact, append=False)

    async def end(self) -> None:
        await self._text.end()
        if self.state in _CLOSED:
            forget_task(self._turn)
        if self.state in _FAILED:
            raise AgentFailed(f"the agent's task {self.state}")
        if self.state is None or self.state in ONGOING:
            raise AgentFailed("the stream ended before the agent's task did")
        if self._held:
            await self._turn.send(self._held)
        if self._text.leaked and not self._has_data:
            await self._turn.send(*self._text.leaked)

    def _enter(self, state: str) -> None:
        """Kept at once, since the stream may still break."""
        self.state = state
        if state in _OPEN:
            self._turn.memory["taskId"] = self.task_id
        elif state in _CLOSED:
            self._turn.memory.pop("taskId", None)

    async def _message(
        self, message: Json, source: str | None = None, *, is_last: bool = False
    ) -> None:
        await asyncio.sleep(0)  # One answer may hold thousands.
        message_id = message.get("messageId")
        # ADK echoes what it was sent.
        if message.get("role") in ("user", "ROLE_USER") or message_id in self._seen_ids:
            return
        self._seen_ids |= {message_id} - {None}
        parts = _parts_of(message)
        has_data = any("data" in part for part in parts)
        shown = 0
        if text := _text_of(parts):
            shown = await self._text.begin_message(text, source, is_whole=is_last or has_data)
        await self._show("status", parts, shown)
        if has_data:
            await self._text.end_run()

    async def _artifact(self, artifact: Json, *, append: bool) -> None:
        await asyncio.sleep(0)
        artifact_id, parts = artifact.get("artifactId"), _parts_of(artifact)
        if artifact_id not in self._turn.memory.setdefault("artifacts", []):
            self._turn.memory["artifacts"].append(artifact_id)
        shown = 0
        if text := _text_of(parts):
            shown = await self._text.begin_artifact(artifact_id, text, append=append)
        old = self._artifact_data.get(artifact_id, [])
        new = [message for part in parts for message in _a2ui_in(part)]
        self._artifact_data[artifact_id] = old + new if append else new
        applied = len(old) if not append and new[: len(old)] == old else 0
        await self._show("artifact", parts, shown, applied)

    async def _show(self, channel: str, parts: list[Json], shown: int, applied: int = 0) -> None:
        """Passes over the first `shown` characters and the first `applied` messages."""
        for part in parts:
            await asyncio.sleep(0)
            text, messages = part.get("text") or "", _a2ui_in(part)
            await self._text.show(text[shown:])
            for message in self._repeats.fresh(channel, messages[applied:]):
                await self._apply(message)
            shown, applied = max(shown - len(text), 0), max(applied - len(messages), 0)

    async def _apply(self, message: Json) -> None:
        """The SDK's stream parser can send an update before its value, which would erase data."""
        self._has_data = True
        held, self._held = self._held, None
        update = _data_update(message)
        if held and not (update is not None and _data_update(held).items() <= update.items()):
            await self._turn.send(held)
        if update is not None and "value" not in update:
            self._held = message
        else:
            await self._turn.send(message)


def forget_task(turn: Turn) -> None:
    turn.memory.pop("taskId", None)
    turn.memory.pop("artifacts", None)


def _parts_of(holder: Json) -> list[Json]:
    parts = holder.get("parts") or ()
    return [part for part in parts if not (part.get("metadata") or {}).get("adk_thought")]


def _text_of(parts: list[Json]) -> str:
    return "".join(part.get("text") or "" for part in parts)


def _data_update(message: Json) -> Json:
    update = message.get("updateDataModel") if isinstance(message, dict) else None
    return update if isinstance(update, dict) else None


def _a2ui_in(part: Json) -> list[Json]:
    data = part.get("data")
    if (
        part.get("mediaType") or (part.get("metadata") or {}).get("mimeType")
    ) not in versions.MEDIA_TYPES:
        return []
    # A 1.0 server in its 0.3 mode wraps a list.
    if isinstance(data, dict) and data.keys() == {"value"}:
        data = data["value"]
    return [_whole_numbers(one) for one in (data if isinstance(data, list) else [data])]


def _whole_numbers(value: Json) -> Json:
    """Protobuf turns 2 into 2.0."""
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    return (
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
        else value
    )
