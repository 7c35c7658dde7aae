"""AG-UI. Each turn is a run that is sent the whole history."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field

import httpx2
import jsonpatch
import jsonpointer
import msgspec

from ...checkpoints import checkpoint
from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.decoding import decode
from ...protocol.values import Json, to_text
from ...tenants.settings import AgentSettings
from ..history import recall, remember_unfinished
from ..http import documents, request
from ..streaming import Allowance, GrowingComponents
from ..turn import Turn
from .history import added, without_open_calls
from .surfaces import Surfaces

_RENDER_TOOL = {
    "name": "render_a2ui",
    "description": "Shows the user an A2UI v0.9 surface. The context lists the components.",
    "parameters": {
        "type": "object",
        "properties": {
            "surfaceId": {"type": "string"},
            "catalogId": {"type": "string"},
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
        run = _Run(turn)
        forwarded = {
            "injectA2UITool": True,
            "a2uiClientCapabilities": turn.capabilities,
            **turn.metadata,
        }
        if turn.message:
            forwarded["a2uiAction"] = {"userAction": turn.event}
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
        url = str(self._settings.url)
        try:
            async with request(self._http, "POST", url, headers, body) as response:
                async for event in documents(response, turn.limits):
                    await run.take(event)
            await run.end()
        except BaseException:
            run.abandon()
            raise


@dataclass(slots=True)
class _ToolCall:
    function: dict[str, str]
    components: GrowingComponents = field(default_factory=GrowingComponents)
    is_shown: bool = False


class _Run:
    """A2UI comes as a tool's result, a tool's arguments or an activity: sometimes two at once."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._earlier, self._opening = recall(turn), _opening(turn)
        self.history = [*self._earlier, *self._opening]
        self._is_finished = False
        self._state = turn.memory.get("state", {})
        self._calls: dict[str, _ToolCall] = {}
        self._last_call = ""
        self._activities: dict[str, Json] = {}
        self._surfaces = Surfaces(turn)
        self._said: dict[str, str] = {}
        self._snapshot: list[Json] = []
        self._allowance = Allowance(turn.limits)

    async def take(self, event: Json) -> None:
        match event:
            case {"type": "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK", "delta": str(text)}:
                await self._say(event.get("messageId"), text)
            case {"type": "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK"}:
                await self._extend_call(event)
            case {"type": "TOOL_CALL_END", "toolCallId": call_id} if call_id in self._calls:
                await self._show_call(call_id)
            case {"type": "TOOL_CALL_RESULT", "toolCallId": call_id, "content": content}:
                self._allowance.spend(content)
                self._answer(call_id, content)
                await self._surfaces.apply("result", _operations(_decoded(content)))
            case {"type": "ACTIVITY_SNAPSHOT", "activityType": "a2ui-surface", "messageId": key}:
                await self._show_activity(key, event["content"])
            case {"type": "ACTIVITY_DELTA", "messageId": key} if key in self._activities:
                content = await self._patch(self._activities[key], event["patch"])
                await self._show_activity(key, content)
            case {"type": "STATE_SNAPSHOT"}:
                self._state = event["snapshot"]
            case {"type": "STATE_DELTA"}:
                self._state = await self._patch(self._state, event["delta"])
            case {"type": "MESSAGES_SNAPSHOT"}:
                self._snapshot, self.history = event["messages"], _copy_of(event["messages"])
            case {"type": "RUN_ERROR"}:
                await self._show_snapshot()
                raise AgentFailed(f"the run failed: {event.get('message')}")
            case {"type": "RUN_FINISHED"}:
                self._is_finished = True

    async def end(self) -> None:
        await self._show_snapshot()
        if not self._is_finished:
            raise AgentFailed("the stream ended before the run did")
        for call_id in self._calls:
            await self._show_call(call_id)
        self._answer_shown_calls()
        self._turn.memory.update(messages=self.history, state=self._state)

    def abandon(self) -> None:
        self._answer_shown_calls()
        remember_unfinished(
            self._turn, messages=without_open_calls(self.history), state=self._state
        )

    async def _patch(self, document: Json, operations: list[Json]) -> Json:
        return await self._turn.in_thread(self._patched, document, operations)

    def _patched(self, document: Json, operations: list[Json]) -> Json:
        document = _copy_of(document)  # A patch that fails must leave nothing behind.
        for operation in operations:
            checkpoint()
            self._allowance.spend(operation)
            if operation.get("op") == "copy":
                # Each may double the document.
                self._allowance.spend(jsonpointer.resolve_pointer(document, operation["from"]))
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
        return document

    async def _show_snapshot(self) -> None:
        """What came only in a snapshot. It waits for the end, since it may yet be streamed."""
        said = {"".join(self._said.values()).strip(), *map(str.strip, self._said.values())}
        for message in added(self._snapshot, self._earlier, self._opening):
            key, content = message.get("id"), message.get("content")
            if message.get("role") in ("tool", "activity"):
                await self._surfaces.apply("snapshot", _operations(_decoded(content)))
            if message.get("role") != "assistant":
                continue
            if isinstance(content, str) and content.strip() not in said:
                if list(self._said)[-1:] != [key] or not content.startswith(self._said[key]):
                    await self._turn.pause()
                await self._turn.say(content.removeprefix(self._said.get(key, "")))
                self._said[key] = content
            for call in message.get("toolCalls") or ():
                if call["id"] not in self._calls:
                    self._calls[call["id"]] = _ToolCall(call["function"])
                    await self._show_call(call["id"], "snapshot arguments")

    async def _say(self, message_id: str | None, text: str) -> None:
        last = self.history[-1] if self.history else {}
        if last.get("role") != "assistant" or message_id not in (None, last["id"]):
            await self._turn.pause()
            self.history.append(last := {"id": message_id or _new_id(), "role": "assistant"})
        last["content"] = self._said[last["id"]] = self._said.get(last["id"], "") + text
        await self._turn.say(text)

    async def _extend_call(self, event: Json) -> None:
        call_id = self._last_call = event.get("toolCallId") or self._last_call
        if call_id not in self._calls:
            self._calls[call_id] = _ToolCall(
                {"name": event.get("toolCallName", ""), "arguments": ""}
            )
            if not self.history or self.history[-1]["role"] != "assistant":
                self.history.append(
                    {"id": event.get("parentMessageId") or _new_id(), "role": "assistant"}
                )
            made = {"id": call_id, "type": "function", "function": self._calls[call_id].function}
            self.history[-1]["toolCalls"] = [*(self.history[-1].get("toolCalls") or ()), made]
        call = self._calls[call_id]
        self._allowance.spend(event.get("delta"))
        call.function["arguments"] += event.get("delta") or ""
        if call.function["name"] == _RENDER_TOOL["name"]:
            surface_id, components = call.components.take(call.function["arguments"])
            if components:
                await self._surfaces.imply(surface_id, call.components.catalog_id)
                await self._turn.preview(surface_id, components)

    async def _show_call(self, call_id: str, channel: str = "arguments") -> None:
        call = self._calls[call_id]
        if call.function["name"] != _RENDER_TOOL["name"] or call.is_shown:
            return
        call.is_shown, arguments = True, _decoded(call.function["arguments"]) or {}
        surface_id = arguments.get("surfaceId", call_id)
        # Some models give each argument as a string of JSON.
        components, data = (_decoded(arguments.get(name)) for name in ("components", "data"))
        await self._surfaces.imply(surface_id, arguments.get("catalogId"))
        messages = [versions.envelope("updateComponents", surface_id, components=components)]
        if data:
            messages.append(versions.envelope("updateDataModel", surface_id, path="/", value=data))
        await self._surfaces.apply(channel, messages)

    async def _show_activity(self, key: str, content: Json) -> None:
        await self._turn.in_thread(self._allowance.spend, content, self._activities.get(key))
        self._activities[key] = content
        await self._surfaces.apply(key, _operations(content), cumulative=True)

    def _answer_shown_calls(self) -> None:
        answered = {message.get("toolCallId") for message in self.history}
        made = {call["id"] for one in self.history for call in one.get("toolCalls") or ()}
        for call_id, call in self._calls.items():
            if call.is_shown and call_id in made - answered:
                self._answer(call_id, '{"status": "rendered"}')

    def _answer(self, call_id: str, content: Json) -> None:
        self.history.append(
            {"id": _new_id(), "role": "tool", "toolCallId": call_id, "content": content}
        )


def _opening(turn: Turn) -> list[Json]:
    if turn.text is not None:
        return [{"id": turn.id, "role": "user", "content": turn.text}]
    # Python agents do not read forwardedProps, so the event also goes in as a tool call.
    event = turn.event or {"errors": turn.errors}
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
            value = decode(value.encode())
    return None if isinstance(value, str) else value


def _copy_of(value: Json) -> Json:
    return msgspec.json.decode(msgspec.json.encode(value))


def _new_id() -> str:
    return secrets.token_hex(12)
