import asyncio
import logging
import time

import httpx
import pytest

from a2ui_htmx.sessions import policy

from ..support.a2ui import bind, button, data, screen
from ..support.server import Remote, bearer, running

SURFACE = screen(button("pay", {"amount": bind("/amount")}), model={"amount": 4711})


def press(session, **options):
    return session.post({"press": session.page().button("pay")}, **options)


def audit(server, session):
    return server.http.get("/api/audit", params={"session": session.id}).json()["entries"]


@pytest.mark.parametrize("grants", [[], ["Pay"], ["pa"], ["refund*"]])
def test_an_action_that_was_not_granted_is_denied_explained_and_logged(server, caplog, grants):
    session = server.open(SURFACE, actions=grants, user={"id": "ada"})
    with caplog.at_level(logging.WARNING):
        answer = press(session)
    assert answer.status_code == 403
    assert session.events() == []
    assert "“pay” is not allowed in this session" in answer.text
    assert "no grant matches 'pay'; add it to the session's actions" in caplog.text
    (entry,) = audit(server, session)
    assert entry["user"]["id"] == "ada"
    assert entry["action"] == "pay"
    assert entry["allowed"] is False


def test_nothing_is_granted_by_default(server):
    session = Remote(server.http, server.http.post("/api/sessions").json())
    session.send(SURFACE)
    assert press(session).status_code == 403


def test_a_granted_action_is_delivered_and_audited_without_its_context(server):
    session = server.open(SURFACE, actions=["p*"])
    assert press(session).status_code == 204
    assert session.actions()[0]["context"] == {"amount": 4711}
    server.http.delete(session.path)
    (entry,) = audit(server, session)
    assert entry["allowed"] is True
    assert entry["rule"] == "granted by the session's 'p*'"
    assert entry["surfaceId"] == "s"
    assert "amount" not in str(entry)


def test_an_actions_name_cannot_forge_a_log_line(server, caplog):
    session = server.open(screen(button("pay", name="x\nINFO Allowed")), actions=[])
    press(session)
    assert len(caplog.text.splitlines()) == 1


async def too_slow(request):
    await asyncio.sleep(5)
    return True


async def agrees(request):
    return request.context == {"amount": 4711} and request.user.roles == ("payer",)


@pytest.mark.parametrize(
    ("check", "status"),
    [
        (agrees, 204),
        (lambda request: True, 204),
        (lambda request: False, 403),
        (lambda request: "yes", 403),
        (lambda request: 1 / 0, 403),
        (too_slow, 403),
    ],
)
def test_only_a_clear_yes_from_the_hosts_check_passes(tmp_path, monkeypatch, check, status):
    monkeypatch.setattr(policy, "CHECK_SECONDS", 0.5)
    with running(tmp_path, check) as server:
        session = server.open(SURFACE, user={"id": "u", "roles": ["payer"]})
        assert press(session).status_code == status
        assert len(session.events()) == (status == 204)
        assert press(server.open(SURFACE, actions=[])).status_code == 403


def test_a_change_while_the_host_is_asked_makes_the_press_stale(tmp_path):
    with running(tmp_path, lambda request: bool(session.send(data("/amount", 9)))) as server:
        session = server.open(SURFACE)
        assert press(session).status_code == 409
        assert session.events() == []


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://e.example"},
    ],
)
def test_a_post_from_another_site_is_refused(server, headers):
    session = server.open(SURFACE)
    assert press(session, headers=headers).status_code == 403
    assert session.events() == []


def test_the_cookie_alone_cannot_post(server):
    session, other = server.open(SURFACE), server.open()
    for wrong in ("", session.token, other.page().one("#pass").attributes["value"]):
        answer = session.post({"press": session.page().button("pay"), "pass": wrong})
        assert answer.status_code == 401
        assert session.events() == []


def test_an_agent_cannot_act_as_the_host_or_in_another_session(server):
    session, other = server.open(), server.open()
    calls = [
        ("POST", "/api/sessions"),
        ("POST", f"{session.path}/links"),
        ("DELETE", session.path),
        ("GET", "/api/audit"),
        ("POST", f"{other.path}/messages"),
        ("GET", f"{other.path}/events"),
    ]
    for method, path in calls:
        assert server.http.request(method, path, headers=bearer(session.token)).status_code == 403
        assert server.http.request(method, path, headers=bearer("wrong")).status_code == 401


def test_a_link_works_more_than_once_until_it_expires_and_its_cookie_outlasts_it(server):
    session = server.open()
    url = server.http.post(f"{session.path}/links", json={"expiresIn": 1}).json()["url"]
    with httpx.Client() as browser, httpx.Client() as stranger:
        assert httpx.get(url).status_code == 200
        assert browser.get(url).status_code == 200
        assert browser.get(server.open().url.partition("?")[0]).status_code == 401
        time.sleep(1.05)
        assert browser.get(url).status_code == 200
        expired = stranger.get(url)
    assert expired.status_code == 401
    assert "ask for a new link" in expired.text


def test_links_use_the_public_url(tmp_path):
    with running(tmp_path, public_url="https://ui.example/a2ui") as server:
        session = server.open()
        assert session.url.startswith("https://ui.example/a2ui/s/")
        page = server.http.get(session.url.removeprefix("https://ui.example/a2ui"))
        assert "; Secure" in page.headers["set-cookie"]
