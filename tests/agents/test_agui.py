import json

import pytest
from ag_ui.core import RunAgentInput

from ..support.a2ui import bind, button, column, component, components, create, flatten, text
from ..support.agui import AS_RESULT, FINISHED, OPERATIONS, words
from ..support.server import eventually

PARTS = flatten(column("root", text("t", bind("/v")), button("go"), text("last", "end")))
ARGUMENTS = json.dumps({"surfaceId": "s", "components": PARTS, "data": {"v": "hello"}})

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
    page = chat([words("Look."), *events, FINISHED]).say("hi")
    assert page.transcript == ["hi", "Look.", "hellogoend"]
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
    assert run.thread_id == first.thread_id
    assert run.state == {"n": 2}
    assert first.forwarded_props["injectA2UITool"] is True
    assert run.forwarded_props["a2uiAction"]["userAction"]["name"] == "go"
    asked, rendered, answered, logged, result = run.messages
    assert asked.content == "hi"
    assert rendered.tool_calls[0].function.arguments == ARGUMENTS
    assert json.loads(answered.content) == {"status": "rendered"}
    assert logged.tool_calls[0].function.name == "log_a2ui_event"
    assert result.tool_call_id == logged.tool_calls[0].id


@pytest.mark.parametrize("ending", [[], [{"type": "RUN_ERROR", "message": "no"}]])
def test_a_run_that_does_not_finish_is_a_visible_failure(chat, ending):
    assert "failed" in chat([*AS_RESULT, *ending]).say("hi").transcript[-1]


def snapshot(*messages):
    return {"type": "MESSAGES_SNAPSHOT", "messages": messages}


def said(role, content, key):
    return {"id": key, "role": role, "content": content}


@pytest.mark.parametrize(
    ("named", "creates"), [(True, False), (True, True), (False, True)], ids=str
)
def test_a_surface_has_the_catalog_and_options_that_the_agent_gave(server, agent, named, creates):
    tenant = server.tenant(agent={"url": agent.url, "transport": "agui"})
    for name in "AB":
        catalog = {"catalogId": name, "components": {f"{name}Card": {"properties": {}}}}
        tenant.upload({"catalog": catalog, "compositions": {f"{name}Card": [text("root", name)]}})
    parts = [component("root", "BCard")]
    arguments = {"surfaceId": "s", "components": parts, **({"catalogId": "B"} if named else {})}
    operations = [create(catalog="B", sendDataModel=True), components(*parts)] if creates else []
    agent.answers = [
        [
            AS_ARGUMENTS[0],
            {**AS_ARGUMENTS[1], "delta": json.dumps(arguments)},
            AS_ARGUMENTS[-1],
            {**AS_RESULT[1], "content": json.dumps({"a2ui_operations": operations})},
            FINISHED,
        ]
    ]
    session = tenant.open()
    assert session.say("hi").transcript == ["hi", "B"]
    (surface,) = tenant.http.get(session.path).json()["surfaces"]
    assert surface["catalogId"] == "B"
    assert surface["sendDataModel"] == creates
    assert len(agent.bodies) == 1


FAILING = [words("Which day?"), *AS_ARGUMENTS[:2], {"type": "RUN_ERROR", "message": "no"}]


def test_the_next_run_is_sent_what_a_failed_one_showed_but_no_open_call(chat, agent):
    session = chat(FAILING, [FINISHED])
    session.say("Book")
    session.say("Monday")
    sent = agent.bodies[-1]["messages"]
    assert [one["content"] for one in sent] == ["Book", "Which day?", "Monday"]
    assert not any("toolCalls" in one for one in sent)


def retry(session, page):
    session.post({"chat": page.one(".a2-status button").attributes["value"]})
    session.settled()


def test_a_failed_runs_state_goes_to_the_next_turn_but_not_to_its_retry(chat, agent):
    session = chat([{"type": "STATE_SNAPSHOT", "snapshot": {"n": 1}}, *FAILING])
    retry(session, session.say("Book"))
    session.say("Monday")
    assert [body["state"] for body in agent.bodies] == [{}, {}, {"n": 1}]


def test_a_retry_is_sent_what_its_first_try_was(chat, agent):
    session = chat(FAILING, [words("Done"), FINISHED])
    retry(session, session.say("Book"))
    session.say("Thanks")
    first, second, later = (body["messages"] for body in agent.bodies)
    assert second == first
    assert [one["content"] for one in later] == ["Book", "Done", "Thanks"]


ANSWERED = snapshot(said("user", "hi", "u"), said("assistant", "An answer", "x"))


@pytest.mark.parametrize(
    "events",
    [
        [ANSWERED],
        [words("An answer"), ANSWERED],
        [ANSWERED, words("An answer", "x")],
        [words("An", "x"), ANSWERED],
    ],
    ids=["alone", "after its text", "before its text", "after its start"],
)
def test_an_answer_in_a_snapshot_is_shown_once(chat, events):
    later = [("user", "hi"), ("assistant", "An answer"), ("user", "hi"), ("assistant", "More")]
    renamed = snapshot(*(said(*one, f"new-{n}") for n, one in enumerate(later)))
    session = chat([*events, FINISHED], [renamed, FINISHED])
    session.say("hi")
    assert session.say("hi").transcript == ["hi", "An answer", "hi", "More"]


def test_a_surface_in_a_snapshot_is_shown(chat):
    result = {**said("tool", AS_RESULT[1]["content"], "t"), "toolCallId": "r"}
    session = chat([snapshot(said("user", "hi", "u"), result), FINISHED])
    assert session.say("hi").transcript == ["hi", "hellogoend"]


REWRITTEN = snapshot(
    said("user", "A summary", "s"), said("user", "two", "u"), said("assistant", "B", "b")
)


@pytest.mark.parametrize(
    ("ending", "expected"),
    [([FINISHED], ["A summary", "two", "B", "three"]), ([], ["one", "A", "two", "B", "three"])],
    ids=["finished", "failed"],
)
def test_only_a_finished_run_may_rewrite_earlier_messages(chat, agent, ending, expected):
    session = chat([words("A"), FINISHED], [REWRITTEN, *ending], [FINISHED])
    for line in ("one", "two", "three"):
        session.say(line)
    assert [one["content"] for one in agent.bodies[-1]["messages"]] == expected


def test_a_message_that_a_snapshot_interrupts_is_whole_in_the_history(chat, agent):
    partial = snapshot(said("user", "hi", "u"), said("assistant", "An", "w"))
    session = chat([words("An"), partial, words(" answer"), FINISHED], [FINISHED])
    assert session.say("hi").transcript == ["hi", "An answer"]
    session.say("more")
    assert [one["content"] for one in agent.bodies[-1]["messages"]] == ["hi", "An answer", "more"]


def test_unknown_fields_and_roles_go_back_as_they_came(chat, agent):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "", "x": 1}}
    messages = [
        said("user", [{"type": "binary", "id": "f"}], "u"),
        {"id": "a", "role": "assistant", "toolCalls": [{**call, "signature": "s"}], "own": None},
        {**said("tool", "done", "t"), "toolCallId": "c", "error": "none"},
        said("critic", {"score": [1.5]}, "x"),
    ]
    session = chat([snapshot(*messages), FINISHED], [FINISHED])
    session.say("hi")
    session.say("more")
    assert agent.bodies[-1]["messages"][:-1] == messages


@pytest.mark.parametrize(
    "event",
    [
        {"type": "OF_THE_FUTURE", "delta": 1},
        {"type": ["odd"]},
        "ping",
        {"type": "STEP_STARTED"},
        {"type": "TEXT_MESSAGE_CHUNK", "role": "critic", "timestamp": 1.5, "delta": None},
        {"type": "ACTIVITY_DELTA", "activityType": "plan", "patch": "odd"},
        {"type": "STATE_DELTA", "delta": None},
        {"type": "MESSAGES_SNAPSHOT", "messages": None},
        {"type": "TOOL_CALL_RESULT", "toolCallId": "r", "content": [1, {"rows": 2}]},
        snapshot({**said("user", "hi", "u"), "toolCalls": None}),
        {**FINISHED, "outcome": "success", "usage": {"tokens": 1}},
    ],
)
def test_what_is_unknown_null_or_not_needed_is_ignored(chat, event):
    assert chat([event, words("Look."), FINISHED]).say("hi").transcript == ["hi", "Look."]


@pytest.mark.parametrize(
    ("event", "logged"),
    [
        (words(["private"]), "not valid AG-UI (TEXT_MESSAGE_CONTENT.delta"),
        (snapshot({"role": "assistant", "toolCalls": "private"}), "AG-UI (message.toolCalls"),
        ({"type": "STATE_DELTA", "delta": [{"op": "remove", "path": "/private"}]}, "patch"),
        ({"type": "STATE_DELTA", "delta": ["private"]}, "patch does not apply"),
    ],
)
def test_a_malformed_event_fails_the_turn_without_being_quoted(chat, caplog, event, logged):
    assert "failed" in chat([event, FINISHED]).say("hi").transcript[-1]
    assert logged in caplog.text
    assert "private" not in caplog.text


@pytest.mark.parametrize(
    "call",
    [
        {"function": {"name": "f", "arguments": {"a": 1}}},
        {"function": {"name": "f", "arguments": None}, "type": None},
        {"function": {"name": "f"}, "type": "tool_call"},
    ],
)
def test_a_snapshot_may_hold_calls_in_another_form(chat, call):
    answer = {"id": None, "role": "assistant", "content": "ok", "toolCalls": [{"id": "c", **call}]}
    snapshot = {"type": "MESSAGES_SNAPSHOT", "messages": [answer | {"metadata": "odd"}]}
    assert chat([snapshot, {"type": "TOOL_CALL_END"}, FINISHED]).say("hi").transcript == [
        "hi",
        "ok",
    ]
