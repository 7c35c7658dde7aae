"""Reads an A2A agent's answer, with the allowances that real agents need."""

from ..protocol import v0_9
from ..protocol.prose import Prose, Splitter
from ..protocol.values import Json
from .streaming import Repeats
from .turn import AgentFailed, Turn

ONGOING = ("submitted", "working")
_OPEN = ("input-required", "auth-required")
_FAILED = ("failed", "rejected")


class Reply:
    """Shows what an agent sends in one turn, each thing once."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.task_id: str | None = None
        self.state: str | None = None
        self._seen_ids: set[str] = set()
        self._repeats = Repeats()
        self._splitter = Splitter()
        self._status_text = ""
        self._run = ""
        """The text since the last piece that summed up those before it."""
        self._leaked: list[Json] = []
        self._held: Json = None
        self._has_data = False

    async def take(self, result: Json) -> None:
        # 1.0 wraps each kind of result in a key; 0.3 gives it bare.
        wrappers = ("task", "message", "statusUpdate", "artifactUpdate")
        item = next((result[key] for key in wrappers if key in result), result)
        self._turn.memory["contextId"] = item.get("contextId") or self._turn.memory["contextId"]
        if "parts" in item:
            await self._message(item)
            self.state = self.state or "completed"
            return
        self.task_id = item.get("taskId") or item.get("id") or self.task_id
        history = item.get("history") or []
        # A task that goes on over several turns still holds the earlier ones.
        ours = [index for index, one in enumerate(history) if one.get("messageId") == self._turn.id]
        for message in history[ours[0] if ours else 0 :]:
            await self._message(message)
        if status := item.get("status"):
            self.state = status["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
            await self._message(status.get("message") or {})
        if "artifact" in item:
            await self._parts("artifact", item["artifact"].get("parts", ()))
            self._turn.memory.setdefault("artifacts", []).append(item["artifact"].get("artifactId"))
        for artifact in item.get("artifacts") or () if self.state not in ONGOING else ():
            if artifact.get("artifactId") not in self._turn.memory.setdefault("artifacts", []):
                self._turn.memory["artifacts"].append(artifact.get("artifactId"))
                await self._parts("artifact", artifact.get("parts", ()))

    async def end(self) -> None:
        await self._show("", last=True)
        if self.state in _OPEN:
            self._turn.memory["taskId"] = self.task_id
        else:
            self._turn.memory.pop("artifacts", None)
        if self.state in _FAILED:
            raise AgentFailed(f"the agent's task {self.state}")
        if self.state is None or self.state in ONGOING:
            raise AgentFailed("the stream ended before the agent's task did")
        if self._held:
            await self._turn.send(self._held)
        if self._leaked and not self._has_data:
            await self._turn.send(*self._leaked)

    async def _message(self, message: Json) -> None:
        message_id = message.get("messageId")
        # ADK echoes what it was sent.
        if message.get("role") not in ("user", "ROLE_USER") and message_id not in self._seen_ids:
            self._seen_ids |= {message_id} - {None}
            await self._parts("status", message.get("parts", ()))

    async def _parts(self, channel: str, parts: list[Json]) -> None:
        parts = [part for part in parts if not (part.get("metadata") or {}).get("adk_thought")]
        is_repeat = self._is_repeat(channel, "".join(part.get("text") or "" for part in parts))
        for part in parts:
            if part.get("text") and not is_repeat:
                await self._show(part["text"], channel)
            for message in self._repeats.fresh(channel, _a2ui_in(part)):
                await self._apply(message)

    def _is_repeat(self, channel: str, text: str) -> bool:
        """ADK follows its tokens with their sum, and then sends that again as an artifact."""
        visible = [one.text for one in Splitter().feed(text, last=True) if isinstance(one, Prose)]
        words = "".join("".join(visible).split())
        if words and words == self._run:
            self._run = ""
            return True
        return channel == "artifact" and bool(words) and self._status_text.endswith(words)

    async def _show(self, text: str, channel: str = "", *, last: bool = False) -> None:
        for piece in self._splitter.feed(text, last=last):
            if isinstance(piece, Prose):
                await self._turn.say(piece.text)
                words = "".join(piece.text.split())
                self._run += words
                self._status_text += words if channel == "status" else ""
            else:
                # Token streaming leaks the JSON as text before it comes as data.
                self._leaked.append(piece)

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


def _data_update(message: Json) -> Json:
    update = message.get("updateDataModel") if isinstance(message, dict) else None
    return update if isinstance(update, dict) else None


def _a2ui_in(part: Json) -> list[Json]:
    data = part.get("data")
    if (
        part.get("mediaType") or (part.get("metadata") or {}).get("mimeType")
    ) not in v0_9.MEDIA_TYPES:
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
