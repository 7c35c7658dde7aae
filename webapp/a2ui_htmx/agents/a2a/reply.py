"""Reads an A2A agent's answer, with the allowances that real agents need."""

import asyncio

from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.values import ABSENT, Json
from ..streaming import Deduplicator
from ..turn import Turn
from .text import TextReader
from .wire import Artifact, Message, Part, Task

ONGOING = ("submitted", "working")
_OPEN = ("input-required", "auth-required")
_FAILED = ("failed", "rejected")
_CLOSED = ("completed", "canceled", *_FAILED)


class ReplyReader:
    """Shows what an agent sends in one turn, each thing once."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.task_id: str | None = None
        self.state: str | None = None
        self._seen_ids: set[str] = set()
        self._deduplicator = Deduplicator()
        self._text = TextReader(turn)
        self._artifact_data: dict[str | None, list[Json]] = {}
        self._held: Json = None
        self._has_data = False

    async def take(self, result: Message | Task) -> None:
        if result.context_id:
            self._turn.memory["contextId"] = result.context_id
        if isinstance(result, Task):
            await self._task(result)
        else:
            self._set_state(self.state or "completed")
            await self._message(result)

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

    async def _task(self, task: Task) -> None:
        self.task_id = task.task_id or task.id or self.task_id
        if history := task.history:
            # A task that goes on over several turns still holds the earlier ones.
            ids = [message.message_id for message in history]
            for message in history[ids.index(self._turn.id) if self._turn.id in ids else 0 :]:
                await self._message(message)
        if task.status and task.status.state:
            self._set_state(task.status.state.removeprefix("TASK_STATE_").lower().replace("_", "-"))
        if task.status and task.status.message:
            source = task.metadata.adk_event_id if task.metadata else None
            await self._message(task.status.message, source, is_last=self.state not in ONGOING)
        if task.artifact:
            await self._artifact(task.artifact, append=bool(task.append))
            if task.last_chunk:
                await self._text.end_artifact(task.artifact.artifact_id)
        if self.state not in ONGOING:
            for artifact in task.artifacts or ():
                if artifact.artifact_id not in self._turn.memory.get("artifacts", ()):
                    await self._artifact(artifact, append=False)

    def _set_state(self, state: str) -> None:
        """Remember an open task at once, since the stream may still break."""
        self.state = state
        if state in _OPEN:
            self._turn.memory["taskId"] = self.task_id
        elif state in _CLOSED:
            self._turn.memory.pop("taskId", None)

    async def _message(
        self, message: Message, source: object = None, is_last: bool = False
    ) -> None:
        await asyncio.sleep(0)  # One answer may hold thousands.
        # ADK echoes what it was sent.
        if message.role in ("user", "ROLE_USER") or message.message_id in self._seen_ids:
            return
        if message.message_id is not None:
            self._seen_ids.add(message.message_id)
        parts = _without_thoughts(message.parts)
        has_data = any(part.data is not ABSENT for part in parts)
        shown = 0
        if text := _text_of(parts):
            shown = await self._text.begin_message(text, source, is_whole=is_last or has_data)
        await self._show("status", parts, shown)
        if has_data:
            await self._text.end_run()

    async def _artifact(self, artifact: Artifact, *, append: bool) -> None:
        await asyncio.sleep(0)
        artifact_id = artifact.artifact_id
        parts = _without_thoughts(artifact.parts)
        if artifact_id not in self._turn.memory.setdefault("artifacts", []):
            self._turn.memory["artifacts"].append(artifact_id)
        shown = 0
        if text := _text_of(parts):
            shown = await self._text.begin_artifact(artifact_id, text, append=append)
        old = self._artifact_data.setdefault(artifact_id, [])
        new = [message for part in parts for message in _a2ui_in(part)]
        applied = len(old) if not append and new[: len(old)] == old else 0
        if not append:
            old.clear()
        old.extend(new)
        await self._show("artifact", parts, shown, applied)

    async def _show(self, channel: str, parts: list[Part], shown: int, applied: int = 0) -> None:
        """Show parts in order, but for the first `shown` characters and `applied` messages."""
        for part in parts:
            await asyncio.sleep(0)
            text = part.text or ""
            messages = _a2ui_in(part)
            await self._text.show(text[shown:])
            for message in self._deduplicator.fresh(channel, messages[applied:]):
                await self._apply(message)
            shown = max(shown - len(text), 0)
            applied = max(applied - len(messages), 0)

    async def _apply(self, message: Json) -> None:
        """Send a message on, but hold a data update that has no value until the next one.

        The SDK's stream parser can send an update before its value, which would erase data.
        """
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


def _without_thoughts(parts: list[Part] | None) -> list[Part]:
    return [part for part in parts or () if not (part.metadata and part.metadata.adk_thought)]


def _text_of(parts: list[Part]) -> str:
    return "".join(part.text or "" for part in parts)


def _data_update(message: Json) -> Json:
    update = message.get("updateDataModel") if isinstance(message, dict) else None
    return update if isinstance(update, dict) else None


def _a2ui_in(part: Part) -> list[Json]:
    media_type = part.media_type or (part.metadata and part.metadata.mime_type)
    if media_type not in versions.MEDIA_TYPES:
        return []
    data = None if part.data is ABSENT else part.data
    # A 1.0 server in its 0.3 mode wraps a list.
    if isinstance(data, dict) and data.keys() == {"value"}:
        data = data["value"]
    return [_whole_numbers(one) for one in (data if isinstance(data, list) else [data])]


def _whole_numbers(value: Json) -> Json:
    """Turn 2.0 back into 2, which protobuf has made a float."""
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_whole_numbers, value))
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value
