"""Reads the AG-UI events that a turn needs, as `ag-ui-protocol`'s types.

Those types refuse more than a client should. The subclasses here let an agent leave out a field
that is not needed, and pass on free-form JSON as it came.
"""

from typing import TypeVar

from ag_ui import core
from pydantic import BaseModel, ValidationError

from ...exceptions import AgentFailed
from ...protocol.values import Json

M = TypeVar("M", bound=BaseModel)


class FunctionCall(core.FunctionCall):
    name: str = ""
    arguments: Json = ""


class ToolCall(core.ToolCall):
    type: Json = "function"
    function: FunctionCall


class Message(core.BaseMessage):
    """A message of any role, even an unknown one. Unknown fields are kept."""

    id: Json = None
    content: Json = None
    metadata: Json = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


class ToolCallEnd(core.ToolCallEndEvent):
    tool_call_id: str = ""


class ToolCallResult(core.ToolCallResultEvent):
    message_id: Json = None
    content: Json = ""


class ActivitySnapshot(core.ActivitySnapshotEvent):
    content: Json = None


class ActivityDelta(core.ActivityDeltaEvent):
    activity_type: str = ""
    patch: Json = []


class StateSnapshot(core.StateSnapshotEvent):
    snapshot: Json = None


class StateDelta(core.StateDeltaEvent):
    delta: list[Json] = []


class MessagesSnapshot(core.MessagesSnapshotEvent):
    messages: list[Json] = []


class RunFinished(core.RunFinishedEvent):
    thread_id: str = ""
    run_id: str = ""


class RunError(core.RunErrorEvent):
    message: str = ""


# A chunk has the fields of the start and content events that it abbreviates, all optional.
_TYPES: dict[str, type[core.BaseEvent]] = {
    "TEXT_MESSAGE_CONTENT": core.TextMessageChunkEvent,
    "TEXT_MESSAGE_CHUNK": core.TextMessageChunkEvent,
    "TOOL_CALL_START": core.ToolCallChunkEvent,
    "TOOL_CALL_ARGS": core.ToolCallChunkEvent,
    "TOOL_CALL_CHUNK": core.ToolCallChunkEvent,
    "TOOL_CALL_END": ToolCallEnd,
    "TOOL_CALL_RESULT": ToolCallResult,
    "ACTIVITY_SNAPSHOT": ActivitySnapshot,
    "ACTIVITY_DELTA": ActivityDelta,
    "STATE_SNAPSHOT": StateSnapshot,
    "STATE_DELTA": StateDelta,
    "MESSAGES_SNAPSHOT": MessagesSnapshot,
    "RUN_FINISHED": RunFinished,
    "RUN_ERROR": RunError,
}
# Only these are validated, so that an odd timestamp or usage report cannot fail a turn.
_USED_FIELDS = frozenset(
    "activityType content delta message messageId messages parentMessageId patch snapshot"
    " toolCallId toolCallName".split()
)


def read_event(document: Json) -> core.BaseEvent | None:
    """The event in a document, or None if it is not one that a turn needs."""
    kind = document.get("type") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in _TYPES:
        return None
    if document.get("activityType") not in ("a2ui-surface", None):
        return None
    used = {k: v for k, v in document.items() if k in _USED_FIELDS and v is not None}
    return validate(_TYPES[kind], used, kind)


def validate(model: type[M], value: Json, name: str) -> M:
    """Raises `AgentFailed`, which says where the value is wrong without quoting it."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, [name, *first["loc"]]))
        raise AgentFailed(
            f"the agent's answer is not valid AG-UI ({place}: {first['msg']})"
        ) from None
