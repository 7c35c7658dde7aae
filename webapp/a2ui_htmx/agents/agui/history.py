"""Builds the list of messages that an AG-UI run leaves for the next one."""

import secrets
from collections import defaultdict
from io import StringIO

import msgspec

from ...checkpoints import checkpoint
from ...protocol.values import Json
from ..turn import Turn
from .events import Message, ToolCall, validate


class RunMessages:
    """Follows a run's messages as they stream, or as a snapshot replaces them."""

    def __init__(self, turn: Turn, loaded: list[Json], opening: list[Message]) -> None:
        """The run is sent the `loaded` messages of earlier turns, then this turn's `opening`."""
        self._turn = turn
        self._loaded = loaded
        self._opening = opening
        self._messages = list(opening)
        """This turn's messages; after a snapshot, the whole conversation."""
        self._snapshot: list[Message] = []
        self._earlier: list[Message] = []
        """The loaded messages, parsed only if there is a snapshot to compare them with."""
        self._last_text: StringIO | None = None
        """The last message's content, while that is streaming."""
        self.streamed: defaultdict[str, StringIO] = defaultdict(StringIO)
        """The text that has been shown, by message id."""

    def add_text(self, message_id: str | None, text: str) -> bool:
        """Returns whether the text begins a new message."""
        last = self._messages[-1]
        is_new = last.role != "assistant" or message_id not in (None, last.id)
        if is_new:
            last = self._append(Message(id=message_id or _new_id(), role="assistant"))
        if self._last_text is None:
            self._last_text = StringIO()
            if not is_new:  # A snapshot came in the middle of this message.
                self._last_text.write(self.streamed[last.id].getvalue())
        self._last_text.write(text)
        self.streamed[last.id].write(text)
        return is_new

    def add_call(self, call: ToolCall, message_id: str | None) -> None:
        last = self._messages[-1]
        if last.role != "assistant":
            last = self._append(Message(id=message_id or _new_id(), role="assistant"))
        last.tool_calls = [*(last.tool_calls or ()), call]

    def add_result(self, call_id: str, content: Json) -> None:
        self._append(Message(id=_new_id(), role="tool", tool_call_id=call_id, content=content))

    def open_calls(self) -> set[str]:
        return _open_calls(self._messages)

    async def replace(self, snapshot: list[Json]) -> None:
        if not snapshot:
            return  # No conversation is empty, so the agent has left its messages out.
        self._earlier = self._earlier or await self._turn.in_thread(_parse, self._loaded)
        self._snapshot = await self._turn.in_thread(_parse, snapshot)
        # Streaming may go on to change the last message.
        self._messages = [*self._snapshot[:-1], self._snapshot[-1].model_copy()]
        self._last_text = None

    def new_in_snapshot(self) -> list[Message]:
        return self._added(self._snapshot) if self._snapshot else []

    def as_json(self) -> list[Json]:
        """The whole conversation, as the agent last gave it."""
        self._end_text()
        messages = _dump(self._messages)
        return messages if self._snapshot else self._loaded + messages

    def as_json_after_failure(self) -> list[Json]:
        """What was loaded, then this turn's messages less any tool call that has no result.

        A model refuses a history that holds such a call.
        """
        self._end_text()
        messages = self._messages
        if self._snapshot:
            messages = self._opening + self._added(messages)
        open_calls = _open_calls(messages)
        for message in messages:
            calls = [call for call in message.tool_calls or () if call.id not in open_calls]
            message.tool_calls = calls or None
        kept = [one for one in messages if one.role != "assistant" or one.content or one.tool_calls]
        return self._loaded + _dump(kept)

    def _added(self, messages: list[Message]) -> list[Message]:
        """The messages beyond those that the run was sent. Agents may give messages new ids."""
        sent = self._earlier + self._opening
        last = _fingerprint(sent[-1])
        ids = {one.id for one in sent if one.id}
        matches = [at for at, one in enumerate(messages) if _fingerprint(one) == last]
        # Words that were also said in an earlier turn do not mark where this run began.
        said_before = sum(_fingerprint(one) == last for one in self._earlier)
        if matches and (len(matches) > said_before or messages[matches[-1]].id == sent[-1].id):
            return [one for one in messages[matches[-1] + 1 :] if one.id not in ids]
        known = set(map(_fingerprint, sent))
        return [one for one in messages if one.id not in ids and _fingerprint(one) not in known]

    def _append(self, message: Message) -> Message:
        self._end_text()
        self._messages.append(message)
        return message

    def _end_text(self) -> None:
        if self._last_text:
            self._messages[-1].content = self._last_text.getvalue()
            self._last_text = None


def _parse(documents: list[Json]) -> list[Message]:
    messages = []
    for document in documents:
        checkpoint()
        messages.append(validate(Message, document, "message"))
    return messages


def _dump(messages: list[Message]) -> list[Json]:
    return [message.model_dump(by_alias=True, exclude_unset=True) for message in messages]


def _open_calls(messages: list[Message]) -> set[str]:
    """The ids of the tool calls that have no result."""
    made = {call.id for message in messages for call in message.tool_calls or ()}
    return made - {message.tool_call_id for message in messages}


def _fingerprint(message: Message) -> bytes:
    """What identifies a message apart from its id."""
    calls = [call.id for call in message.tool_calls or ()]
    return msgspec.json.encode([message.role, message.content or "", message.tool_call_id, calls])


def _new_id() -> str:
    return secrets.token_hex(12)
