"""AG-UI events for a scripted agent to send."""

import json

from .a2ui import bind, button, screen, text

OPERATIONS = screen(text("t", bind("/v")), button("go"), text("last", "end"), model={"v": "hello"})
FINISHED = {"type": "RUN_FINISHED"}
AS_RESULT = [
    {"type": "TOOL_CALL_START", "toolCallId": "r", "toolCallName": "generate_a2ui"},
    {
        "type": "TOOL_CALL_RESULT",
        "toolCallId": "r",
        "content": json.dumps({"a2ui_operations": OPERATIONS}),
    },
]


def words(text, key="w"):
    return {"type": "TEXT_MESSAGE_CONTENT", "messageId": key, "delta": text}
