"""AG-UI. Each turn is a run that is sent the whole history."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2
import jsonpatch
import msgspec

from ..protocol import v0_9
from ..protocol.values import Json, to_text
from ..tenants.settings import AgentSettings
from .http import documents, request
from .streaming import GrowingComponents, Repeats
from .turn import AgentFailed, Turn

_RENDER_TOOL = {
    "name": "render_a2ui",
    "description": "Shows the user an A2UI v0.9 surface. The context lists the components.",
    "parameters": {
        "type": "object",
        "properties": {
            "surfaceId": {"type": "string"},
            "components": {"type": "array", "items": {"type": "object"}},
            "data": {"type": "object"},
        },
        "required": ["surfaceId", "components"],
    },
}
_OPERATIONS = "a2ui_operations"


class AguiAgent:
    def __init__(self, settings: AgentSettings, http: httpx2.AsyncClient) -> None:
        self._settings, self._http = settings, http

    async def __call__(self, turn: Turn) -> None:
        run = _Run(turn, [*turn.memory.get("messages", ()), *_opening(turn)])
        forwarded = {
            "injectA2UITool": True,
            "a2uiClientCapabilities": turn.capabilities,
            **turn.metadata,
        }
        if turn.message:
            forwarded["a2uiAction"] = {"userAction": turn.message["action"]}
        body = {
            "threadId": turn.session_id,
            "runId": turn.id,
            "state": turn.memory.get("state", {}),
            "messages": run.history,
            "tools": [_RENDER_TOOL],
            "context": [
                {"description": "The A2UI components that will render", "value": turn.prompt}
            ],
            "forwardedProps": forwarded,
        }
        headers = {"Accept": "text/event-stream", **self._settings.headers}
        async with request(self._http, "POST", str(self._settings.url), headers, body) as response:
            async for event in documents(response):
                await run.take(event)
        if not run.is_finished:
            raise AgentFailed("the stream ended before the run did")
        await run.end()


@dataclass(slots=True)
class _ToolCall:
    function: dict[str, str]
    components: GrowingComponents = field(default_factory=GrowingComponents)
    is_shown: bool = False
    is_answered: bool = False


class _Run:
    """A2UI comes as a tool's result, a tool's arguments or an activity: sometimes two at once."""

    def __init__(self, turn: Turn, history: list[Json]) -> None:
        self._turn, self.history = turn, history
        self.is_finished = False
        self._state = turn.memory.get("state", {})
        self._calls: dict[str, _ToolCall] = {}
        self._last_call = ""
        self._activities: dict[str, Json] = {}
        self._created: set[str] = set()
        self._repeats = Repeats()

    async def take(self, event: Json) -> None:
        match event:
            case {"type": "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK", "delta": str(text)}:
                await self._say(event.get("messageId"), text)
            case {"type": "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK"}:
                await self._extend_call(event)
            case {"type": "TOOL_CALL_END", "toolCallId": call_id} if call_id in self._calls:
                await self._show_call(call_id)
            case {"type": "TOOL_CALL_RESULT", "toolCallId": call_id, "content": content}:
                self._answer(call_id, content)
                await self._apply("result", _operations(_decoded(content)))
            case {"type": "ACTIVITY_SNAPSHOT", "activityType": "a2ui-surface", "messageId": key}:
                await self._show_activity(key, event["content"])
            case {"type": "ACTIVITY_DELTA", "messageId": key} if key in self._activities:
                await self._show_activity(
                    key, jsonpatch.apply_patch(self._activities[key], event["patch"])
                )
            case {"type": "STATE_SNAPSHOT"}:
                self._state = event["snapshot"]
            case {"type": "STATE_DELTA"}:
                self._state = jsonpatch.apply_patch(self._state, event["delta"])
            case {"type": "MESSAGES_SNAPSHOT"}:
                self.history = event["messages"]
            case {"type": "RUN_ERROR"}:
                raise AgentFailed(f"the run failed: {event.get('message')}")
            case {"type": "RUN_FINISHED"}:
                self.is_finished = True

    async def end(self) -> None:
        for call_id, call in self._calls.items():
            await self._show_call(call_id)
            if call.is_shown and not call.is_answered:
                self._answer(call_id, '{"status": "rendered"}')
        self._turn.memory.update(messages=self.history, state=self._state)

    async def _say(self, message_id: str | None, text: str) -> None:
        last = self.history[-1]
        if last["role"] != "assistant" or message_id not in (None, last["id"]):
            await self._turn.pause()
            self.history.append(last := {"id": message_id or _new_id(), "role": "assistant"})
        last["content"] = (last.get("content") or "") + text
        await self._turn.say(text)

    async def _extend_call(self, event: Json) -> None:
        call_id = self._last_call = event.get("toolCallId") or self._last_call
        if call_id not in self._calls:
            self._calls[call_id] = _ToolCall(
                {"name": event.get("toolCallName", ""), "arguments": ""}
            )
            if self.history[-1]["role"] != "assistant":
                self.history.append(
                    {"id": event.get("parentMessageId") or _new_id(), "role": "assistant"}
                )
            made = {"id": call_id, "type": "function", "function": self._calls[call_id].function}
            self.history[-1]["toolCalls"] = [*(self.history[-1].get("toolCalls") or ()), made]
        call = self._calls[call_id]
        call.function["arguments"] += event.get("delta") or ""
        if call.function["name"] == _RENDER_TOOL["name"]:
            surface_id, components = call.components.take(call.function["arguments"])
            if components:
                await self._apply(call_id, [self._creation(surface_id)])
                await self._turn.preview(surface_id, components)

    async def _show_call(self, call_id: str) -> None:
        call = self._calls[call_id]
        if call.function["name"] != _RENDER_TOOL["name"] or call.is_shown:
            return
        call.is_shown, arguments = True, _decoded(call.function["arguments"]) or {}
        surface_id = arguments.get("surfaceId", call_id)
        # Some models give each argument as a string of JSON.
        components, data = (_decoded(arguments.get(name)) for name in ("components", "data"))
        messages = [
            self._creation(surface_id),
            v0_9.envelope("updateComponents", surface_id, components=components),
        ]
        if data:
            messages.append(v0_9.envelope("updateDataModel", surface_id, path="/", value=data))
        await self._apply("arguments", messages)

    async def _show_activity(self, key: str, content: Json) -> None:
        self._activities[key] = content
        await self._apply(key, _operations(content), cumulative=True)

    async def _apply(self, channel: str, messages: list[Json], *, cumulative: bool = False) -> None:
        for message in self._repeats.fresh(channel, messages, cumulative=cumulative):
            surface_id, _ = v0_9.sender_of(message)
            if "deleteSurface" in message:
                self._created.discard(surface_id)
            elif "createSurface" in message:
                # Each form spells the creation in its own way.
                if surface_id in self._created:
                    continue
                self._created.add(surface_id)
            await self._turn.send(message)

    def _creation(self, surface_id: str) -> Json:
        return v0_9.envelope("createSurface", surface_id, catalogId=self._turn.catalog_ids[0])

    def _answer(self, call_id: str, content: Json) -> None:
        if call_id in self._calls:
            self._calls[call_id].is_answered = True
        self.history.append(
            {"id": _new_id(), "role": "tool", "toolCallId": call_id, "content": content}
        )


def _opening(turn: Turn) -> list[Json]:
    if turn.text is not None:
        return [{"id": turn.id, "role": "user", "content": turn.text}]
    # Python agents do not read forwardedProps, so the event also goes in as a tool call.
    event = turn.message["action"] if turn.message else {"errors": turn.errors}
    function = {"name": "log_a2ui_event", "arguments": to_text(event)}
    call = {"id": f"call-{turn.id}", "type": "function", "function": function}
    return [
        {"id": turn.id, "role": "assistant", "content": "", "toolCalls": [call]},
        {
            "id": f"result-{turn.id}",
            "role": "tool",
            "toolCallId": call["id"],
            "content": turn.describe(),
        },
    ]


def _operations(content: Json) -> list[Json]:
    operations = content.get(_OPERATIONS) if isinstance(content, dict) else None
    return (
        [one for one in operations if isinstance(one, dict)] if isinstance(operations, list) else []
    )


def _decoded(value: Json) -> Json:
    """A result may be JSON in a string, and some frameworks encode that once more."""
    with suppress(msgspec.DecodeError, RecursionError):
        while isinstance(value, str):
            value = msgspec.json.decode(value)
    return None if isinstance(value, str) else value


def _new_id() -> str:
    return secrets.token_hex(12)
