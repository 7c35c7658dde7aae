import json

import pytest
from ag_ui.core import RunAgentInput

from .support.a2ui import bind, button, column, flatten, screen, text
from .support.server import eventually

PARTS = flatten(column("root", text("t", bind("/v")), button("go"), text("last", "end")))
OPERATIONS = screen(text("t", bind("/v")), button("go"), text("last", "end"), model={"v": "hello"})
ARGUMENTS = json.dumps({"surfaceId": "s", "components": PARTS, "data": {"v": "hello"}})
FINISHED = {"type": "RUN_FINISHED"}

AS_RESULT = [
    {"type": "TOOL_CALL_START", "toolCallId": "r", "toolCallName": "generate_a2ui"},
    {
        "type": "TOOL_CALL_RESULT",
        "toolCallId": "r",
        "content": json.dumps({"a2ui_operations": OPERATIONS}),
    },
]
AS_ARGUMENTS = [
    {"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "render_a2ui"},
    *(
        {"type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": ARGUMENTS[at : at + 9]}
        for at in range(0, len(ARGUMENTS), 9)
    ),
    {"type": "TOOL_CALL_END", "toolCallId": "c"},
]
AS_ACTIVITY = [
    {
        "type": "ACTIVITY_SNAPSHOT",
        "activityType": "a2ui-surface",
        "messageId": "m",
        "content": {"a2ui_operations": OPERATIONS[:n]},
    }
    for n in (1, 2, 3, 3)
]


@pytest.fixture
def chat(server, agent):
    def chat(*answers):
        agent.answers = list(answers)
        return server.tenant(agent={"url": agent.url, "transport": "agui"}).open()

    return chat


@pytest.mark.parametrize(
    "events",
    [AS_RESULT, AS_ARGUMENTS, AS_ACTIVITY, AS_ARGUMENTS + AS_RESULT, AS_ACTIVITY + AS_RESULT],
    ids=["result", "arguments", "activity", "arguments and result", "activity and result"],
)
def test_each_form_shows_one_surface(chat, agent, events):
    words = {"type": "TEXT_MESSAGE_CONTENT", "messageId": "w", "delta": "Look."}
    assert chat([words, *events, FINISHED]).say("hi").transcript == ["hi", "Look.", "hellogoend"]
    assert len(agent.bodies) == 1


def test_streamed_arguments_paint_before_they_end(chat):
    def look():
        eventually(lambda: session.page().all("[name=press]"))

    session = chat([*AS_ARGUMENTS[:-3], look, *AS_ARGUMENTS[-3:], FINISHED])
    assert session.say("hi").transcript == ["hi", "hellogoend"]


def test_an_action_starts_a_run_with_the_whole_history_and_state(chat, agent):
    state = [
        {"type": "STATE_SNAPSHOT", "snapshot": {"n": 1}},
        {"type": "STATE_DELTA", "delta": [{"op": "replace", "path": "/n", "value": 2}]},
    ]
    session = chat([*AS_ARGUMENTS, *state, FINISHED], [FINISHED])
    session.post({"press": session.say("hi").button("go")})
    session.settled()
    first, run = map(RunAgentInput.model_validate, agent.bodies)
    assert (run.thread_id, run.state, first.forwarded_props["injectA2UITool"]) == (
        first.thread_id,
        {"n": 2},
        True,
    )
    assert run.forwarded_props["a2uiAction"]["userAction"]["name"] == "go"
    asked, rendered, answered, logged, result = run.messages
    assert (asked.content, rendered.tool_calls[0].function.arguments) == ("hi", ARGUMENTS)
    assert json.loads(answered.content) == {"status": "rendered"}
    assert (logged.tool_calls[0].function.name, result.tool_call_id) == (
        "log_a2ui_event",
        logged.tool_calls[0].id,
    )


@pytest.mark.parametrize("ending", [[], [{"type": "RUN_ERROR", "message": "no"}]])
def test_a_run_that_does_not_finish_is_a_visible_failure(chat, ending):
    assert "failed" in chat([*AS_RESULT, *ending]).say("hi").transcript[-1]
