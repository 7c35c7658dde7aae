"""Access ends when it is withdrawn, and a visitor who has not asked for a chat gets none."""

import asyncio
import json
import sqlite3
from contextlib import closing, contextmanager
from typing import Annotated

import httpx
import pytest
from fastapi import Cookie, FastAPI
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from a2ui_htmx import Settings, mount
from a2ui_htmx.exceptions import StoreUnavailable

from ..support.a2ui import bind, button, component, data, screen, text
from ..support.agui import AS_RESULT, FINISHED
from ..support.local import Page
from ..support.server import ADMIN_KEY, API_KEY, bearer, command, eventually, serving, visit_chat

SURFACE = screen(text("t", bind("/v")), button("go"), button("pay"))


def rotate_key(tenant):
    keys = f"/api/tenants/{tenant.name}/keys"
    new = tenant.admin.post(keys, json={"revokeOthers": True}).json()["apiKey"]
    return tenant.as_tenant(tenant.name, new)


@pytest.mark.parametrize("holder", ["host", "agent"])
def test_a_revoked_keys_event_stream_ends_and_carries_nothing_more(server, holder):
    tenant = server.tenant()
    session = tenant.open(SURFACE)
    credential = tenant.key if holder == "host" else session.token
    headers = {**bearer(credential), "Accept": "text/event-stream"}
    with server.pool.stream("GET", f"{session.path}/events", headers=headers, timeout=5) as stream:
        rotate_key(tenant)
        assert session.post({"press": session.page().button("go")}).status_code == 204
        assert "action" not in stream.read().decode()


@pytest.mark.parametrize("writes", [False, True])
def test_a_revoked_keys_socket_closes_and_writes_nothing(server, writes):
    tenant = server.tenant()
    session = tenant.open(SURFACE)
    address = f"ws{server.url[4:]}{session.path}/socket"
    with connect(address, additional_headers=bearer(session.token)) as socket:
        socket.recv(5)
        rotate_key(tenant)
        if writes:
            socket.send(json.dumps(data("/v", "too late")))
        with pytest.raises(ConnectionClosedError, match="4401"):
            socket.recv(5)
    assert "too late" not in session.page().text


def test_a_deleted_tenants_socket_closes_as_an_ended_session(server):
    tenant = server.tenant()
    session = tenant.open(SURFACE)
    address = f"ws{server.url[4:]}{session.path}/socket"
    with connect(address, additional_headers=bearer(session.token)) as socket:
        socket.recv(5)
        server.admin.delete(f"/api/tenants/{tenant.name}").raise_for_status()
        with pytest.raises(ConnectionClosedError, match="4404"):
            socket.recv(5)


def test_a_post_that_is_still_streaming_stops_with_its_key(server):
    tenant = server.tenant()
    session = tenant.open(SURFACE)

    def lines():
        yield json.dumps(data("/v", "in time")).encode() + b"\n"
        eventually(lambda: "in time" in session.page().text)
        rotate_key(tenant)
        yield json.dumps(data("/v", "too late")).encode() + b"\n"

    assert tenant.http.post(f"{session.path}/messages", content=lines()).status_code == 401
    assert "in time" in session.page().text


def test_an_agent_token_ends_with_its_own_key_and_the_host_gets_a_fresh_one(server):
    first = server.tenant()
    keys = f"/api/tenants/{first.name}/keys"
    second = first.as_tenant(first.name, first.admin.post(keys).json()["apiKey"])
    ended, lasting = first.open(), second.open()
    first.admin.delete(f"{keys}/{first.key.split('.')[1]}").raise_for_status()
    assert server.pool.get(ended.path, headers=bearer(ended.token)).status_code == 401
    assert lasting.send(SURFACE)["errors"] == []
    ended.token = second.http.post(f"{ended.path}/tokens").json()["agentToken"]
    assert ended.send(SURFACE)["errors"] == []


@contextmanager
def mounted(folder, turns=None, **options):
    async def agent(turn):
        if turns is not None:
            turns.append(turn.action.name if turn.action else turn.text)
        if turn.text == "":
            picture = component("i", "Image", url="https://cdn.example/a.png")
            await turn.send(*screen(button("go"), button("pay"), picture))

    app, settings = (
        FastAPI(openapi_url=None),
        Settings(data_dir=folder, admin_key=ADMIN_KEY, api_key=API_KEY),
    )
    mount(app, "/", agent=agent, opening="", settings=settings, **options)
    with serving(app) as url, httpx.Client(base_url=url, trust_env=False) as browser:
        yield browser


def login(who: Annotated[str, Cookie()] = ""):
    return who


def press(session, label):
    return session.post({"press": session.page().button(label)}).status_code


@pytest.mark.parametrize("before", [["go", "pay"], ["*"]])
def test_what_is_taken_out_of_a_mount_ends_in_existing_chats(tmp_path, before):
    with mounted(tmp_path, actions=before, media_hosts=["cdn.example"]) as browser:
        session = visit_chat(browser)
        assert press(session, "pay") == 204
        assert len(session.settled().all("img")) == 1
    with mounted(tmp_path, actions=["go"]) as session.http:
        assert press(session, "pay") == 403
        assert press(session, "go") == 204
        assert session.page().all("img") == []


def test_an_action_taken_out_of_the_chat_command_ends_in_existing_chats(tmp_path, agent):
    def chat(*flags):
        common = ["--transport=agui", "--port=0", "--data-dir", tmp_path, "--opening=Hi"]
        return command("chat", agent.url, *common, *flags)

    agent.answers = [[*AS_RESULT, FINISHED], [FINISHED]]
    with chat("--allow-action=go", "--allow-action=pay") as server:
        session = visit_chat(server.pool)
        assert press(session, "go") == 204
        session.settled()
    with chat("--allow-action=pay") as server:
        session.http = server.pool
        assert press(session, "go") == 403


def test_a_signed_in_stream_ends_so_that_the_login_is_asked_again(tmp_path):
    with mounted(tmp_path, login=login) as browser:
        browser.cookies["who"] = "ada"
        session = visit_chat(browser)
        path, headers = f"/s/{session.id}/stream", {"A2UI-Pass": session.viewer_pass()}
        assert "retry:" in browser.get(path, headers=headers, timeout=10).text
        del browser.cookies["who"]
        assert browser.get(path, headers=headers).status_code == 401


def test_behind_a_login_strangers_get_no_metrics_or_reference(tmp_path):
    with mounted(tmp_path, login=login) as browser:
        for path in ("/metrics", "/docs", "/openapi.json"):
            assert browser.get(path).status_code == 401
        browser.cookies["who"] = "ada"
        assert browser.get("/docs").status_code == 200
        assert browser.get("/metrics").status_code == 401
        assert browser.get("/metrics", headers=bearer(ADMIN_KEY)).status_code == 200


def stored_sessions(folder):
    with closing(sqlite3.connect(folder / "a2ui.sqlite3")) as db:
        return db.execute("SELECT count(*) FROM sessions").fetchone()[0]


def test_a_crawler_stores_nothing_and_runs_no_agent(tmp_path):
    turns = []
    with mounted(tmp_path, turns) as browser:
        for _ in range(5):
            browser.cookies.clear()
            page = browser.get("/", follow_redirects=True).raise_for_status()
        assert stored_sessions(tmp_path) == 0
        assert turns == []

        form = {"pass": Page(page.text).one("#pass").attributes["value"]}
        for _ in range(2):
            opened = browser.post(page.url, data=form, follow_redirects=True)
        assert Page(opened.text).button("go")
        assert stored_sessions(tmp_path) == 1
        assert turns == [""]


def test_an_invitation_opens_a_chat_only_for_the_user_that_it_was_given_to(tmp_path):
    with mounted(tmp_path, login=login) as browser:
        browser.cookies["who"] = "ada"
        page = browser.get("/", follow_redirects=True)
        browser.cookies["who"] = "eve"
        form = {"pass": Page(page.text).one("#pass").attributes["value"]}
        assert browser.post(page.url, data=form).status_code == 404
        assert stored_sessions(tmp_path) == 0


def test_an_invitation_cannot_bring_a_deleted_chat_back(tmp_path):
    with mounted(tmp_path) as browser:
        page = browser.get("/", follow_redirects=True)
        form = {"pass": Page(page.text).one("#pass").attributes["value"]}
        assert browser.post(page.url, data=form, follow_redirects=True).is_success
        session_id = page.url.path.split("/")[2]
        browser.delete(f"/api/sessions/{session_id}", headers=bearer(API_KEY)).raise_for_status()
        assert browser.post(page.url, data=form).status_code == 404
        assert browser.get(page.url).status_code == 404
        assert stored_sessions(tmp_path) == 0


def test_a_tenant_whose_deletion_was_cut_short_serves_nothing(server, monkeypatch):
    async def fail(session_id):
        raise StoreUnavailable

    tenant = server.tenant()
    session, path = tenant.open(screen(text("t", "shown"))), f"/api/tenants/{tenant.name}"
    with monkeypatch.context() as patched:
        patched.setattr(server.services.storage.store, "delete", fail)
        assert server.admin.delete(path).status_code == 503
    assert server.http.get(session.url).status_code == 404
    assert server.admin.post(f"{path}/keys").status_code == 409
    assert server.admin.delete(path).status_code == 204


def test_a_session_that_is_opened_while_its_tenant_is_deleted_is_taken_back(server, monkeypatch):
    tenant, repository = server.tenant(), server.services.sessions._repository
    create = repository.store.create

    async def create_late(*arguments):
        await server.services.sessions.delete_tenant(tenant.name)
        return await create(*arguments)

    monkeypatch.setattr(repository.store, "create", create_late)
    assert tenant.http.post("/api/sessions").status_code == 404
    assert asyncio.run(repository.store.sessions_of(tenant.name)) == []
