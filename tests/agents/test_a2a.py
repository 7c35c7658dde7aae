"""What real A2A agents put on the wire, replayed exactly."""

import json
import logging

import pytest
from starlette.responses import RedirectResponse, Response

from ..support.a2ui import (
    BASIC,
    bind,
    button,
    component,
    components,
    create,
    data,
    field,
    message,
    screen,
    text,
)
from ..support.server import eventually
from ..support.wire import wire

EXTENSION = "https://a2ui.org/a2a-extension/a2ui/v0.9.1"
HELLO = screen(text("t", bind("/v")), model={"v": "hello"})


def part(value, media_type="application/a2ui+json"):
    if isinstance(value, str):
        return {"kind": "text", "text": value}
    return {"kind": "data", "data": value, "metadata": {"mimeType": media_type}}


def said(*values, role="agent", **more):
    return {"kind": "message", "role": role, "parts": list(map(part, values)), **more}


def status(*values, state="working", role="agent"):
    update = {"state": state, "message": said(*values, role=role)}
    return {
        "result": {
            "kind": "status-update",
            "taskId": "task",
            "contextId": "theirs",
            "status": update,
        }
    }


def artifact(*values, name="a", **more):
    made = {"artifactId": name, "parts": list(map(part, values))}
    return {"result": {"kind": "artifact-update", "taskId": "task", "artifact": made, **more}}


DONE = status(state="completed")


@pytest.fixture
def chat(server, agent):
    def chat(*answers, card=None, **settings):
        capabilities = {
            "streaming": True,
            "extensions": [{"uri": EXTENSION[:-4] + "8"}, {"uri": EXTENSION}],
        }
        agent.card = {"url": f"{agent.url}/rpc", "capabilities": capabilities, **(card or {})}
        agent.answers = list(answers)
        return server.tenant(agent={"url": agent.url, **settings}).open()

    return chat


def test_0_3_is_sent_the_cards_extension_both_capability_forms_and_one_action_to_a_part(
    chat, agent
):
    form = screen(button("go"), model={"a": 1}, sendDataModel=True)
    session = chat([status(*form, state="input-required")], [DONE])
    session.post({"press": session.say("hi").button("go")})
    session.say("again")
    first, action, last = (body["params"]["message"] for body in agent.bodies)
    assert agent.bodies[0]["method"] == "message/stream"
    assert agent.headers[0]["x-a2a-extensions"] == EXTENSION
    assert first["extensions"] == [EXTENSION]
    assert first["parts"] == [part("hi")]
    offered = first["metadata"]["a2uiClientCapabilities"]
    assert BASIC in offered["supportedCatalogIds"] == offered["v0.9"]["supportedCatalogIds"]
    assert [one["data"]["version"] for one in action["parts"]] == ["v0.9.1"]
    assert action["metadata"]["a2uiClientDataModel"]["surfaces"] == {"s": {"a": 1}}
    ids = [(one["contextId"], one.get("taskId")) for one in (first, action, last)]
    assert ids == [(session.id, None), ("theirs", "task"), ("theirs", None)]


@pytest.mark.parametrize(
    ("form", "keys"), [("bare", ["supportedCatalogIds"]), ("versioned", ["v0.9"])]
)
def test_the_capability_form_can_be_set(chat, agent, form, keys):
    chat([DONE], capabilities=form).say("hi")
    assert list(agent.bodies[0]["params"]["message"]["metadata"]["a2uiClientCapabilities"]) == keys


def test_1_0_has_its_own_names_and_turns_integers_into_floats(chat, agent):
    form = screen(button("go", {"n": bind("/n")}), model={"n": 2.0})
    parts = [{"data": form, "mediaType": "application/a2ui+json"}]
    answer = [{"result": {"message": {"role": "ROLE_AGENT", "parts": parts}}}]
    interfaces = [
        {"url": agent.url, "protocolBinding": b, "protocolVersion": "1.0"}
        for b in ("GRPC", "JSONRPC")
    ]
    session = chat(answer, card={"supportedInterfaces": interfaces})
    session.post({"press": session.say("hi").button("go")})
    session.settled()
    headers = agent.headers[1]
    body = agent.bodies[1]
    assert body["method"] == "SendStreamingMessage"
    assert headers["a2a-version"] == "1.0"
    assert headers["a2a-extensions"] == EXTENSION
    assert (
        json.dumps(body["params"]["message"]["parts"][0]["data"]["action"]["context"]) == '{"n": 2}'
    )


RAW = f"Look. <a2ui-json>{json.dumps(HELLO)}</a2ui-json>"
TOKENS = [status(RAW[at : at + 4]) for at in range(0, len(RAW), 4)]
OLD_TYPE = {
    "result": {
        **said("Look."),
        "parts": [part("Look."), *(part(m, "application/json+a2ui") for m in HELLO)],
    }
}
GROWING = [components(component("root", "Column", children=["t", "later"])), *HELLO[1:]]


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param([OLD_TYPE], id="bare message, older media type"),
        pytest.param([status("Look.", {"value": HELLO}), DONE], id="list wrapped in value"),
        pytest.param(
            [status("hi", role="user"), status("Look.", *HELLO), artifact("Look.", *HELLO), DONE],
            id="ADK's echo and repeat",
        ),
        pytest.param(
            [*TOKENS, status("Look.", *HELLO), artifact("Look.", *HELLO), DONE],
            id="JSON leaked as tokens",
        ),
        pytest.param([*TOKENS, DONE], id="JSON only as text"),
        pytest.param(
            [status("Look.", create()), *map(status, GROWING), DONE], id="cumulative components"
        ),
        pytest.param(
            [status("Look.", *screen(text("t", "old"))), status(*HELLO), DONE], id="created twice"
        ),
        pytest.param(
            [status("Look.", *HELLO, message("updateDataModel"), data("/other", 1)), DONE],
            id="update before its value",
        ),
        pytest.param(
            {
                "result": {
                    "kind": "task",
                    "id": "t",
                    "status": {"state": "completed"},
                    "history": [said("hi", role="user"), said("Look.", *HELLO)],
                }
            },
            id="UI only in the history",
        ),
    ],
)
def test_each_habit_shows_the_answer_once(chat, agent, answer):
    assert chat(answer).say("hi").transcript == ["hi", "Look.", "hello"]
    assert len(agent.bodies) == 1


@pytest.mark.parametrize(
    "event",
    [
        {"result": {"kind": "progress", "status": "half", "id": 7}},
        {"result": {"progressUpdate": {"status": "half"}}},
        {"result": None, "error": None},
        {"result": {"kind": "task", "id": "task", "history": None, "artifacts": None, "more": 1}},
        {"result": {"task": None, "artifactUpdate": {"artifact": {"parts": None}}}},
        {"result": {"status": {"state": "working", "message": {"parts": [{"file": {}}]}}}},
    ],
)
def test_what_is_unknown_or_null_is_ignored(chat, event):
    assert chat([event, status("Look."), DONE]).say("hi").transcript == ["hi", "Look."]


def test_a_card_may_have_null_for_its_lists(chat):
    card = {"supportedInterfaces": None, "capabilities": {"streaming": True, "extensions": None}}
    assert chat([status("Look."), DONE], card=card).say("hi").transcript[-1] == "Look."


@pytest.mark.parametrize(
    ("event", "place"),
    [
        ("private", "Expected `object`"),
        ({"result": {"parts": "private"}}, "$.parts"),
        ({"result": {"status": {"state": ["private"]}}}, "$.status.state"),
    ],
)
def test_a_malformed_answer_fails_the_turn_without_being_quoted(chat, caplog, event, place):
    assert "failed" in chat([event, DONE]).say("hi").transcript[-1]
    assert "not valid A2A" in caplog.text
    assert place in caplog.text
    assert "private" not in caplog.text


def test_a_real_removal_is_applied_at_the_turns_end(chat):
    answer = [status(*HELLO, message("updateDataModel", path="/v")), DONE]
    assert chat(answer).say("hi").transcript == ["hi", ""]


def test_a_repeat_does_not_overwrite_what_was_typed_meanwhile(chat):
    form = screen(field("f", "/v"), model={"v": ""})

    def type_something():
        name = (
            "f:" + eventually(lambda: (page := session.page()).all("[type=text]") and page).field()
        )
        eventually(lambda: session.http.get(session.path).json()["surfaces"][0]["dataModel"])
        session.post({f"was:{name}": "", name: "typed"})

    session = chat([status(*form), type_something, artifact(*form), DONE])
    assert session.say("hi").one("[type=text]").attributes["value"] == "typed"


def test_a_surface_created_again_in_a_later_turn_moves_to_the_end(chat):
    session = chat([status(*HELLO), DONE])
    session.say("one")
    assert session.say("two").transcript == ["one", "two", "hello"]


def test_a_task_that_is_still_working_is_polled(chat, agent):
    def task(state, *history):
        return {
            "result": {"kind": "task", "id": "t", "status": {"state": state}, "history": history}
        }

    look = said("Look.", messageId="m")
    card = {"capabilities": {"extensions": [{"uri": EXTENSION}]}}
    session = chat(task("working", look), task("completed", look, said(*HELLO)), card=card)
    assert session.say("hi").transcript == ["hi", "Look.", "hello"]
    assert [body["method"] for body in agent.bodies] == ["message/send", "tasks/get"]


@pytest.mark.parametrize(
    "answer",
    [
        [status("Half")],
        [status("Half", state="failed")],
        [status("Half"), {"error": {"message": "Bearer s3cret-token"}}],
    ],
    ids=["dropped", "failed", "error"],
)
def test_a_failure_mid_stream_is_visible_and_is_not_repeated_unasked(chat, agent, caplog, answer):
    session = chat(answer, [DONE], headers={"Authorization": "Bearer s3cret-token"})
    with caplog.at_level(logging.INFO):
        page = session.say("hi")
    assert page.transcript[:2] == ["hi", "Half"]
    assert "may already have acted" in page.transcript[2]
    assert "s3cret" not in page.html + caplog.text
    assert agent.headers[0]["authorization"] == "Bearer s3cret-token"
    session.post({"chat": page.one(".a2-status button").attributes["value"]})
    assert session.settled().transcript == ["hi", "Half"]
    first, second = (body["params"]["message"]["messageId"] for body in agent.bodies)
    assert first == second


def test_an_agent_without_the_extension_is_said_to_be_text_only(chat, caplog):
    page = chat([{"result": said("Words.")}], card={"capabilities": {"streaming": True}}).say("hi")
    assert "does not offer A2UI" in page.transcript[1]
    assert "A2UI will not activate" in caplog.text


def test_a_card_cannot_send_calls_to_another_host(chat, agent):
    assert (
        chat([status("Here"), DONE], card={"url": "https://elsewhere.invalid/rpc"})
        .say("hi")
        .transcript[1]
        == "Here"
    )


def test_media_on_the_agents_own_origin_loads(chat, agent):
    images = [
        component(n, "Image", url=url)
        for n, url in (("a", f"{agent.url}/a"), ("b", "http://127.0.0.1:1/b"))
    ]
    page = chat([status(*screen(*images)), DONE]).say("hi")
    assert page.one("img").attributes["src"] == f"{agent.url}/a"


def chunks(*texts):
    return [artifact(one, append=True) for one in texts]


def statuses(*texts):
    return list(map(status, texts))


def adk(*texts):
    metadata = {"adk_event_id": "e"}
    return [{"result": {**status(one)["result"], "metadata": metadata}} for one in texts]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (
            [status("Checking..."), *chunks("It", " is", " $", "3", ".", "50", ".")],
            ["Checking...", "It is $3.50."],
        ),
        (chunks("1", "1", " items"), ["11 items"]),
        (statuses("1", "1", " items"), ["11 items"]),
        (statuses("1", "1", "11"), ["11"]),
        (statuses("Say", " ha", " ha"), ["Say ha ha"]),
        ([status("Hi"), artifact("Hi"), *chunks(" there")], ["Hi", "Hi there"]),
        ([status("It costs 50"), artifact("50")], ["It costs 50", "50"]),
        (adk("Java", "Script", " is", "JavaScript is"), ["JavaScript is"]),
    ],
)
def test_no_token_is_taken_for_a_repeat(chat, answer, shown):
    assert chat([*answer, DONE]).say("hi").transcript[1:] == shown


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (
            [*statuses("Looking up rates", "Processing"), artifact("# Rate")],
            ["Looking up rates", "Processing", "Rate"],
        ),
        ([artifact("one"), artifact("two", name="b")], ["one", "two"]),
        (list(map(artifact, ["Hello", "Hello wor", "Hello world"])), ["Hello world"]),
        ([artifact("Draft"), artifact("Final")], ["Draft", "Final"]),
        ([artifact("Hel"), *chunks("lo\n"), artifact("Hello")], ["Hello"]),
        ([artifact("An answer"), status("An answer", state="completed")], ["An answer"]),
        ([*statuses("Hi", "Hi"), artifact("Hi")], ["Hi"]),
        (
            [*statuses("Thinking...", "Hello", " world", "Hello world"), artifact("Hello world")],
            ["Thinking...", "Hello world"],
        ),
        ([*statuses("```\n", "x\n", "```", "```\nx\n```"), artifact("```\nx\n```")], ["x"]),
    ],
)
def test_each_message_or_artifact_is_one_text_and_is_shown_once(chat, answer, shown):
    assert chat([*answer, DONE]).say("hi").transcript[1:] == shown


ASKS = [status("Which day?", state="input-required")]


def task_ids(agent):
    return [body["params"]["message"].get("taskId") for body in agent.bodies]


@pytest.mark.parametrize(
    "failure",
    [Response(status_code=503), [status("Half")], {"error": {"code": -32603}}],
    ids=["busy", "dropped", "error"],
)
def test_a_task_stays_open_until_a_reply_closes_it(chat, agent, failure):
    session = chat(ASKS, failure, [DONE])
    session.say("hi")
    for retry in session.say("Monday").all(".a2-status button"):
        session.post({"chat": retry.attributes["value"]})
    session.settled()
    session.say("again")
    assert task_ids(agent) == [None, "task", "task", None]


def test_a_message_for_a_task_that_the_agent_has_lost_begins_a_new_one(chat, agent):
    session = chat(ASKS, {"error": {"code": -32001}}, [status("Booked"), DONE])
    session.say("hi")
    assert session.say("Monday").transcript[-1] == "Booked"
    assert task_ids(agent) == [None, "task", None]


def test_the_urls_query_goes_with_calls_to_its_own_origin_only(chat, agent):
    url = f"{agent.url}/?code=a%2Fb"
    chat([DONE], url=url, card={"url": f"{agent.url}/rpc?v=1"}).say("hi")
    with wire() as other:
        other.answers = [[DONE]]
        chat(url=url, card={"url": f"{other.url}/rpc"}).say("hi")
    assert agent.urls == [f"{agent.url}/rpc?v=1&code=a%2Fb"]
    assert other.urls == [f"{other.url}/rpc"]


@pytest.mark.parametrize("transport", ["a2a", None])
def test_a_card_that_is_not_served_yet_is_asked_for_again(chat, agent, transport):
    agent.card_refusals = [503, 503]
    assert chat([status("Up"), DONE], transport=transport).say("hi").transcript == ["hi", "Up"]


@pytest.mark.parametrize(("code", "calls"), [(307, 2), (308, 2), (302, 1)])
def test_only_a_redirect_that_keeps_the_body_is_followed(chat, agent, code, calls):
    chat(RedirectResponse("/moved", code), [DONE]).say("hi")
    assert agent.bodies == agent.bodies[:1] * calls


def test_a_redirect_to_another_origin_or_without_end_is_a_failure(chat):
    with wire() as other:
        for target in (other.url, "/again"):
            assert "failed" in chat(RedirectResponse(target)).say("hi").transcript[-1]
    assert other.bodies == []
