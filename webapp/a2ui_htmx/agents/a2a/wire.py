"""The parts of A2A's JSON that are read here, in both versions. Other fields are ignored.

Nearly every field is optional, since SDKs leave out what is empty or send null for it. Some
write an empty object as an empty array.
"""

import msgspec

from ...exceptions import AgentFailed
from ...protocol.values import ABSENT, Json


class _Struct(msgspec.Struct, rename="camel"):
    pass


class Interface(_Struct):
    url: str | None = None
    protocol_binding: str = "JSONRPC"
    protocol_version: str | float | None = "1"


class Extension(_Struct):
    uri: str = ""


class Capabilities(_Struct):
    streaming: object = None
    extensions: list[Extension] | None = None


class AgentCard(_Struct):
    url: str | None = None
    supported_interfaces: list[Interface] | None = None
    capabilities: Capabilities | tuple[()] | None = None


class Metadata(msgspec.Struct, rename={"mime_type": "mimeType"}):
    mime_type: str | None = None
    adk_thought: object = None
    adk_event_id: object = None


class Part(_Struct):
    text: str | None = None
    data: Json = ABSENT
    media_type: str | None = None
    metadata: Metadata | tuple[()] | None = None


class Message(_Struct):
    message_id: str | None = None
    context_id: str | None = None
    role: str | None = None
    parts: list[Part] | None = None


class Status(_Struct):
    state: str | None = None
    message: Message | None = None


class Artifact(_Struct):
    artifact_id: str | None = None
    parts: list[Part] | None = None


class Task(_Struct):
    """A task, or an update to its status or to one of its artifacts."""

    id: str | None = None
    task_id: str | None = None
    context_id: str | None = None
    status: Status | None = None
    history: list[Message] | None = None
    artifacts: list[Artifact] | None = None
    artifact: Artifact | None = None
    append: bool | None = None
    last_chunk: bool | None = None
    metadata: Metadata | tuple[()] | None = None


class _Error(_Struct):
    code: int | str | None = None
    message: str | None = None


class _Answer(_Struct):
    result: dict[str, Json] | None = None
    error: _Error | None = None


class RpcError(AgentFailed):
    def __init__(self, error: _Error) -> None:
        super().__init__(f"the agent answered {error.code}: {error.message}")
        self.code = error.code


# 1.0 wraps each kind of result in a key. 0.3 gives it bare.
_WRAPPERS = ("task", "message", "statusUpdate", "artifactUpdate")
_KINDS = ("task", "message", "status-update", "artifact-update", None)


def read_result(document: Json) -> Message | Task | None:
    """The result in a JSON-RPC answer, if it has one."""
    kind = None
    try:
        answer = msgspec.convert(document, _Answer)
        if answer.error and answer.error != _Error():
            raise RpcError(answer.error)
        if not (result := answer.result):
            return None
        kind = result.get("kind")
        result = next((result[key] for key in _WRAPPERS if type(result.get(key)) is dict), result)
        if "parts" in result:
            return msgspec.convert(result, Message)
        return msgspec.convert(result, Task)
    except msgspec.ValidationError as error:
        if kind not in _KINDS:
            return None  # It may be of a later version, with other fields.
        # The error names types and fields, and no values.
        raise AgentFailed(f"the agent's answer is not valid A2A ({error})") from error
