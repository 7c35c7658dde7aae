"""From the outbox to a connected agent: in order, at least once, with a stable id."""

import asyncio
import threading

import pytest
from starlette.responses import Response

from a2ui_htmx import AgentFailed
from a2ui_htmx.agents import worker

from ..support.a2ui import button, screen
from ..support.agui import FINISHED
from ..support.server import bearer, command, eventually, reopened, running


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(worker, "BACKOFF_SECONDS", (0.01, 0.01))


def test_turns_go_one_at_a_time_in_order_and_a_safe_failure_is_retried(tmp_path):
    heard = []

    async def agent(turn):
        heard.append((turn.text, turn.id))
        await asyncio.sleep(0.03)
        if len(heard) < 3:
            raise AgentFailed("down", unreached=True)
        await turn.say(turn.text.upper())

    with running(tmp_path, agent=agent) as server:
        session = server.open()
        for text in "ab":
            session.post({"chat": "say", "say": text})
        assert [line for line in session.say("c").transcript if line.isupper()] == list("ABC")
    assert [text for text, _ in heard] == list("aaabc")
    assert len(set(heard)) == 3


@pytest.mark.parametrize(("unreached", "expected"), [(True, "aaaab"), (False, "ab")])
def test_moving_on_repeats_a_failure_only_if_that_is_safe(tmp_path, unreached, expected):
    heard = []
    is_down = True

    async def agent(turn):
        heard.append(turn.text)
        if is_down:
            raise AgentFailed("down", unreached=unreached)

    with running(tmp_path, agent=agent) as server:
        session = server.open()
        assert session.say("a").all(".a2-status.failed")
        is_down = False
        notice = [] if unreached else ["The previous request was not answered."]
        assert session.say("b").transcript == ["a", *notice, "b"]
    assert "".join(heard) == expected


@pytest.mark.parametrize("was_under_way", [False, True])
def test_after_a_kill_a_delivery_goes_on_or_fails_visibly(tmp_path, agent, was_under_way):
    release = threading.Event()
    agent.answers = [[lambda: release.wait(10)] if was_under_way else Response(status_code=503)]
    serve = ("serve", "--port", 0, "--data-dir", tmp_path)
    keys = {"A2UI_API_KEY": "test-key", "A2UI_ADMIN_KEY": "test-admin-key"}
    with command(*serve, env=keys) as server:
        server.admin.put(
            "/api/tenants/default", json={"agent": {"url": agent.url, "transport": "agui"}}
        )
        session = server.open(opening="hi")
        eventually(lambda: agent.bodies)
        assert was_under_way or "HTTP 503" in server.process.stdout.readline()
        session.page()
        server.process.kill()
    release.set()
    agent.answers = [[FINISHED]]
    with command(*serve) as server:
        assert bool(reopened(server, session).settled().all(".failed")) == was_under_way
    assert len(agent.bodies) == (1 if was_under_way else 2)
    assert len({body["runId"] for body in agent.bodies}) == 1


def test_a_surfaces_data_and_actions_go_only_to_the_agent_that_created_it(tmp_path):
    heard = []

    async def agent(turn):
        heard.append(turn.metadata.get("a2uiClientDataModel", {}).get("surfaces"))
        if turn.text:
            await turn.send(
                *screen(button("mine"), model={"a": 1}, surface="own", sendDataModel=True)
            )

    with running(tmp_path, agent=agent) as server:
        session = server.open(screen(button("theirs"), model={"b": 2}, sendDataModel=True))
        page = session.say("hi")
        for label in ("theirs", "mine"):
            session.post({"press": page.button(label)})
        session.settled()
        (event,) = session.events()
        assert event["metadata"]["a2uiClientDataModel"]["surfaces"] == {"s": {"b": 2}}
        assert "own" not in server.http.get(session.path, headers=bearer(session.token)).text
        assert [
            e.get("text") for e in server.http.get(f"{session.path}/events").json()["events"]
        ] == ["hi", None, None]
    assert heard == [None, {"own": {"a": 1}}]


def test_only_the_operator_names_an_agent(server):
    for body in ({"agent": "http://127.0.0.1:1"}, {"chat": True}):
        assert server.http.post("/api/sessions", json=body).status_code == 422


def test_after_a_kill_the_question_is_still_in_the_history(tmp_path, agent):
    released = threading.Event()
    agent.answers = [[lambda: released.wait(20)], [FINISHED]]
    arguments = ("serve", "--port", 0, "--data-dir", tmp_path)
    with running(tmp_path) as server:
        tenant = server.tenant(agent={"url": agent.url, "transport": "agui"})
        session = tenant.open()
    with command(*arguments) as server:
        reopened(server.as_tenant(tenant.name, tenant.key), session).post(
            {"chat": "say", "say": "one"}
        )
        eventually(lambda: agent.bodies)
        server.process.kill()
    released.set()
    with command(*arguments) as server:
        session = reopened(server, session)
        eventually(lambda: session.page().all(".a2-status.failed"), 20)
        session.say("two")
    assert [one["content"] for one in agent.bodies[-1]["messages"]] == ["one", "two"]
