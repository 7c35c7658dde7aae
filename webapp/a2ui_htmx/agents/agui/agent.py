"""Sends a turn to an AG-UI agent as a run, and shows the run's events."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import StringIO

import httpx2
import jsonpatch
import jsonpointer
import msgspec
from ag_ui import core

from ...checkpoints import checkpoint
from ...exceptions import AgentFailed
from ...protocol import versions
from ...protocol.decoding import decode
from ...protocol.values import Json, to_text
from ...tenants.settings import AgentSettings
from ..http import read_documents, request
from ..streaming import PartialComponents, SizeBudget
from ..turn import Agent, Turn
from . import events
from .events import Message
from .history import RunMessages
from .surfaces import RunSurfaces

_RENDER_TOOL = {
    "name": "render_a2ui",
    "description": f"Shows the user an A2UI {versions.DEFAULT.version} surface. "
    "The context lists the components.",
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
_PATCH_ERRORS = (
    jsonpatch.JsonPatchException,
    jsonpointer.JsonPointerException,
    LookupError,
    TypeError,
)


async def connect(settings: AgentSettings, http: httpx2.AsyncClient) -> Agent:
    return partial(_answer, settings, http)


async def _answer(settings: AgentSettings, http: httpx2.AsyncClient, turn: Turn) -> None:
    history = RunMessages(turn, await turn.load_history(), _opening_messages(turn))
    # The viewer saw what there was of a failed run, so its state counts unless this is its retry.
    unfinished = turn.memory.pop("unfinished", None)
    if unfinished and unfinished["turn"] != turn.id:
        turn.memory["state"] = unfinished["state"]
    run = _Run(turn, history)
    await turn.save_history(history.as_json())
    headers = {"Accept": "text/event-stream", **settings.headers}
    try:
        async with request(http, "POST", str(settings.url), headers, run.input()) as response:
            async for document in read_documents(response, turn.limits):
                await run.take(events.read_event(document))
        await run.end()
    except BaseException:
        run.close_calls()
        turn.memory["unfinished"] = {"turn": turn.id, "state": run.state}
        await turn.save_history(history.as_json_after_failure())
        raise
    run.close_calls()
    turn.memory["state"] = run.state
    await turn.save_history(history.as_json())


@dataclass(slots=True)
class _ToolCall:
    function: events.FunctionCall
    """Shared with the history. Its arguments are filled in when the run ends."""
    arguments: StringIO = field(default_factory=StringIO)
    components: PartialComponents = field(default_factory=PartialComponents)
    is_shown: bool = False


class _Run:
    """Shows one run. Its A2UI may be in a tool's result, a tool's arguments or an activity."""

    def __init__(self, turn: Turn, history: RunMessages) -> None:
        self._turn = turn
        self._history = history
        self.state = turn.memory.get("state", {})
        self._is_finished = False
        self._calls: dict[str, _ToolCall] = {}
        self._last_call_id = ""
        self._activities: dict[str, Json] = {}
        self._surfaces = RunSurfaces(turn)
        self._budget = SizeBudget(turn.limits)

    def input(self) -> dict[str, Json]:
        """The `RunAgentInput` that starts the run."""
        turn = self._turn
        forwarded = {"injectA2UITool": True, "a2uiClientCapabilities": turn.capabilities}
        if turn.message:
            forwarded["a2uiAction"] = {"userAction": turn.event}
        context = {"description": "The A2UI components that will render", "value": turn.prompt}
        return {
            "threadId": turn.session_id,
            "runId": turn.id,
            "state": self.state,
            "messages": self._history.as_json(),
            "tools": [_RENDER_TOOL],
            "context": [context],
            "forwardedProps": {**forwarded, **turn.metadata},
        }

    async def take(self, event: core.BaseEvent | None) -> None:
        match event:
            case core.TextMessageChunkEvent(delta=str(text)):
                if self._history.add_text(event.message_id, text):
                    await self._turn.pause()
                await self._turn.say(text)
            case core.ToolCallChunkEvent():
                await self._extend_call(event)
            case core.ToolCallEndEvent() if event.tool_call_id in self._calls:
                await self._show_call(event.tool_call_id)
            case events.ToolCallResult():
                self._budget.spend(event.content)
                self._history.add_result(event.tool_call_id, event.content)
                await self._surfaces.apply("result", _a2ui_in(_decoded(event.content)))
            case events.ActivitySnapshot():
                await self._show_activity(event.message_id, event.content)
            case events.ActivityDelta(message_id=key) if key in self._activities:
                content = await self._turn.in_thread(
                    self._patch, self._activities[key], event.patch
                )
                await self._show_activity(key, content)
            case events.StateSnapshot():
                self.state = event.snapshot
            case events.StateDelta():
                self.state = await self._turn.in_thread(self._patch, self.state, event.delta)
            case events.MessagesSnapshot():
                await self._history.replace(event.messages)
            case events.RunError():
                await self._show_snapshot()
                raise AgentFailed(f"the run failed: {event.message}")
            case events.RunFinished():
                self._is_finished = True

    async def end(self) -> None:
        await self._show_snapshot()
        if not self._is_finished:
            raise AgentFailed("the stream ended before the run did")
        for call_id in self._calls:
            await self._show_call(call_id)

    def close_calls(self) -> None:
        """Write the calls' arguments to the history, and answer those that showed a surface."""
        open_calls = self._history.open_calls()
        for call_id, call in self._calls.items():
            call.function.arguments = call.arguments.getvalue()
            if call.is_shown and call_id in open_calls:
                self._history.add_result(call_id, '{"status": "rendered"}')

    def _patch(self, document: Json, operations: list[Json]) -> Json:
        """Apply a JSON Patch to a copy, so that one that fails leaves nothing behind."""
        document = msgspec.json.decode(msgspec.json.encode(document))
        try:
            for operation in operations:
                checkpoint()
                self._budget.spend(operation)
                if operation["op"] == "copy":
                    # Each may double the document.
                    self._budget.spend(jsonpointer.resolve_pointer(document, operation["from"]))
                document = jsonpatch.apply_patch(document, [operation], in_place=True)
        except _PATCH_ERRORS as error:
            # Its text would quote the document.
            raise AgentFailed(
                f"the agent's patch does not apply ({type(error).__name__})"
            ) from None
        return document

    async def _show_snapshot(self) -> None:
        """Show what came only in a snapshot. This waits for the end, as it may yet be streamed."""
        shown = {key: text.getvalue() for key, text in self._history.streamed.items()}
        known = {"".join(shown.values()).strip(), *map(str.strip, shown.values())}
        for message in self._history.new_in_snapshot():
            key, content = message.id, message.content
            if message.role in ("tool", "activity"):
                await self._surfaces.apply("snapshot", _a2ui_in(_decoded(content)))
            if message.role != "assistant":
                continue
            text = content if isinstance(content, str) else ""
            begun = shown.get(key, "")
            if text.strip() and text.strip() not in known and not begun.startswith(text):
                if next(reversed(shown), None) != key or not text.startswith(begun):
                    await self._turn.pause()
                await self._turn.say(text.removeprefix(begun))
                shown[key] = text
            for call in message.tool_calls or ():
                if call.id not in self._calls:
                    self._calls[call.id] = _ToolCall(
                        call.function, StringIO(to_text(call.function.arguments))
                    )
                    await self._show_call(call.id, "snapshot arguments")

    async def _extend_call(self, event: core.ToolCallChunkEvent) -> None:
        call_id = self._last_call_id = event.tool_call_id or self._last_call_id
        if call_id not in self._calls:
            function = events.FunctionCall(name=event.tool_call_name or "", arguments="")
            self._calls[call_id] = _ToolCall(function)
            entry = events.ToolCall(id=call_id, type="function", function=function)
            self._history.add_call(entry, event.parent_message_id)
        call = self._calls[call_id]
        self._budget.spend(event.delta)
        length = call.arguments.write(event.delta or "")
        if call.function.name == _RENDER_TOOL["name"] and call.components.is_due(length):
            surface_id, components = call.components.take(call.arguments.getvalue())
            if components:
                await self._surfaces.imply(surface_id, call.components.catalog_id)
                await self._turn.preview(surface_id, components)

    async def _show_call(self, call_id: str, channel: str = "arguments") -> None:
        call = self._calls[call_id]
        if call.function.name != _RENDER_TOOL["name"] or call.is_shown:
            return
        call.is_shown = True
        arguments = _decoded(call.arguments.getvalue())
        if not isinstance(arguments, dict):
            arguments = {}  # The agent is told that the components are missing.
        surface_id = arguments.get("surfaceId", call_id)
        # Some models give each argument as a string of JSON.
        components, data = (_decoded(arguments.get(name)) for name in ("components", "data"))
        await self._surfaces.imply(surface_id, arguments.get("catalogId"))
        messages = [versions.envelope("updateComponents", surface_id, components=components)]
        if data:
            messages.append(versions.envelope("updateDataModel", surface_id, path="/", value=data))
        await self._surfaces.apply(channel, messages)

    async def _show_activity(self, key: str, content: Json) -> None:
        await self._turn.in_thread(self._budget.spend, content, self._activities.get(key))
        self._activities[key] = content
        await self._surfaces.apply(key, _a2ui_in(content), cumulative=True)


def _opening_messages(turn: Turn) -> list[Message]:
    if turn.text is not None:
        return [Message(id=turn.id, role="user", content=turn.text)]
    # Python agents do not read forwardedProps, so the event also goes in as a tool call.
    event = turn.event or {"errors": turn.errors}
    function = events.FunctionCall(name="log_a2ui_event", arguments=to_text(event))
    call = events.ToolCall(id=f"call-{turn.id}", type="function", function=function)
    return [
        Message(id=turn.id, role="assistant", content="", tool_calls=[call]),
        Message(id=f"result-{turn.id}", role="tool", tool_call_id=call.id, content=turn.describe()),
    ]


def _a2ui_in(content: Json) -> list[Json]:
    match content:
        case {"a2ui_operations": list(operations)}:
            return [one for one in operations if isinstance(one, dict)]
    return []


def _decoded(value: Json) -> Json:
    """Decode JSON in a string, which some frameworks encode twice. None if it is not JSON."""
    with suppress(msgspec.DecodeError, RecursionError):
        while isinstance(value, str):
            value = decode(value.encode())
    return None if isinstance(value, str) else value
