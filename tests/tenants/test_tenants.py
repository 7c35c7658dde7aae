import hmac
import json
import subprocess

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ..support.a2ui import bind, button, component, create, screen
from ..support.server import COMMAND, bearer, command, eventually, running, serving

PAY = screen(button("pay", {"amount": bind("/amount")}), model={"amount": 5})


def press(session):
    return session.post({"press": session.page().button("pay")}).status_code


def test_a_key_is_shown_once_and_can_be_rotated_and_revoked(server):
    tenant = server.tenant(webhook={"url": "https://hooks.example/a", "secret": "s3cret"})
    path, admin = f"/api/tenants/{tenant.name}", server.admin

    def works(key):
        return server.http.get("/api/catalogs", headers=bearer(key)).status_code == 200

    described = admin.get(path).text
    assert tenant.key not in described
    assert "s3cret" not in described
    assert "apiKey" not in admin.put(path, json={}).json()
    second = admin.post(f"{path}/keys").json()
    assert works(tenant.key)
    assert works(second["apiKey"])
    assert admin.delete(f"{path}/keys/{second['id']}").status_code == 204
    assert works(tenant.key)
    assert not works(second["apiKey"])
    third = admin.post(f"{path}/keys", json={"revokeOthers": True}).json()
    assert not works(tenant.key)
    assert works(third["apiKey"])
    assert not works(third["apiKey"].replace(tenant.name, "default"))


def test_there_is_no_admin_api_without_an_admin_key(tmp_path):
    with running(tmp_path, admin_key=None) as server:
        for headers in ({"Authorization": "Bearer None"}, bearer("x"), {}):
            assert server.http.put("/api/tenants/a", headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"embedOrigins": ["*"]}, "not an origin"),
        ({"embedOrigins": ["https://a.example; script-src *"]}, "not an origin"),
        ({"theme": {"radious": "1px"}}, "Did you mean 'radius'"),
        ({"theme": {"page": "url(https://a.example)"}}, "load something"),
        ({"theme": {"page": "red} body{color:red"}}, "one short CSS value"),
        ({"quotas": {"limits": {"surface": 1}}}, "Did you mean 'surfaces'"),
        ({"actions": [{"name": "a", "role": "b"}]}, "actions.0.role"),
        ({"webhook": "file:///x"}, "webhook.url"),
    ],
)
def test_bad_settings_are_named_and_change_nothing(server, settings, words):
    path = f"/api/tenants/{server.tenant(mediaHosts=['kept.example']).name}"
    answer = server.admin.put(path, json=settings)
    assert answer.status_code == 422, answer.text
    assert words in answer.json()["detail"], answer.text
    assert server.admin.get(path).json()["mediaHosts"] == ["kept.example"]


def test_a_deleted_tenant_leaves_nothing_to_its_namesake(server):
    old = server.tenant()
    session = old.open(PAY)
    press(session)
    assert server.admin.delete(f"/api/tenants/{old.name}").status_code == 204
    new = server.tenant(old.name)
    assert old.http.get("/api/audit").status_code == 401
    assert new.http.get("/api/audit").json() == {"entries": []}
    assert new.http.get(session.path).status_code == server.http.get(session.url).status_code == 404


@pytest.mark.parametrize(
    ("rules", "config", "rule"),
    [
        (["pay"], {"actions": None}, "granted by the tenant's 'pay'"),
        (["other"], {"actions": None}, "no grant"),
        (["pay"], {"actions": ["other"]}, "no grant"),
        ([], {"actions": ["pay"]}, "granted by the session's 'pay'"),
        (["*", {"name": "p*", "deny": True}], {}, "the tenant's rule 'p*' denies"),
        (["*", {"name": "pay", "roles": ["boss"]}], {}, "the tenant's rule 'pay' needs a role"),
        ([{"name": "pay", "roles": ["boss"]}], {"user": {"id": "u", "roles": ["boss"]}}, "granted"),
    ],
)
def test_the_tenants_rules_grant_and_restrict(server, rules, config, rule):
    tenant, other = server.tenant(actions=rules), server.tenant()
    assert press(tenant.open(PAY, **config)) == (204 if rule.startswith("granted") else 403)
    (entry,) = tenant.http.get("/api/audit").json()["entries"]
    assert entry["id"] == 1
    assert entry["rule"].startswith(rule)
    assert other.http.get(f"/api/audit?session={entry['sessionId']}").json() == {"entries": []}


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (JSONResponse({"allow": True}), 204),
        (JSONResponse({"allow": False}), 403),
        (JSONResponse({"allow": "true"}), 403),
        (JSONResponse({"allow": True}, 500), 403),
        (Response("ok"), 403),
        (Response(status_code=307, headers={"Location": "/hook"}), 403),
    ],
)
def test_a_webhook_is_signed_and_must_say_yes(server, answer, status):
    calls = []

    async def hook(request):
        calls.append((request.headers["a2ui-signature"], await request.body()))
        return answer

    with serving(Starlette(routes=[Route("/hook", hook, methods=["POST"])])) as url:
        session = server.tenant(webhook={"url": f"{url}/hook", "secret": "s"}).open(PAY)
        assert press(session) == status
        assert len(session.events()) == (status == 204)
    ((signature, body),) = calls
    when, digest = (part.partition("=")[2] for part in signature.split(","))
    assert digest == hmac.digest(b"s", f"{when}.".encode() + body, "sha256").hex()
    assert json.loads(body)["name"] == "pay"
    assert json.loads(body)["context"] == {"amount": 5}


def test_quotas_and_limits_are_the_tenants_own(server):
    tenant = server.tenant(quotas={"sessions": 1, "limits": {"surfaces": 1}})
    session = tenant.open(create("a"), create("b"))
    assert "'surfaces' is 1" in session.report["errors"][0]["error"]["message"]
    assert tenant.http.post("/api/sessions").status_code == 429
    assert server.open(create("a"), create("b")).report["accepted"] == 2
    tenant.http.delete(session.path)
    assert tenant.http.post("/api/sessions").status_code == 201


def test_a_change_of_media_hosts_reaches_open_sessions_and_their_policy(server):
    tenant = server.tenant(mediaHosts=["cdn.example"])
    session = tenant.open(screen(component("i", "Image", url="https://cdn.example/a")))

    answer = server.http.get(session.url)
    assert "<img" in answer.text
    assert "cdn.example" in answer.headers["content-security-policy"]
    server.admin.put(f"/api/tenants/{tenant.name}", json={})
    answer = server.http.get(session.url)
    assert "<img" not in answer.text
    assert "cdn.example" not in answer.headers["content-security-policy"]


def test_only_the_embed_page_may_be_framed_and_only_by_the_tenants_origins(server):
    session = server.tenant(embedOrigins=["https://Shop.example:443/"]).open()
    urls = [
        session.embed_url,
        session.embed_url.partition("?")[0],
        session.url,
        server.open().embed_url,
    ]
    policies = [server.http.get(url).headers["content-security-policy"] for url in urls]
    framers = [policy.partition("frame-ancestors ")[2] for policy in policies]
    assert framers == ["https://shop.example", "https://shop.example", "'none'", "'none'"]


def test_the_command_line_manages_the_tenants_of_a_running_server(tmp_path):
    def tenants(*arguments, stdin=None):
        line = [COMMAND, "tenants", *arguments, "--data-dir", tmp_path]
        return subprocess.run(line, input=stdin, capture_output=True, text=True)

    with command("serve", "--port", 0, "--data-dir", tmp_path) as server:

        def status(key):
            return server.http.get("/api/catalogs", headers=bearer(key.strip())).status_code

        key = tenants("put", "acme", "-", stdin='\ufeff{"actions": ["a"]}\r\n').stdout
        assert status(key) == 200
        assert tenants("list").stdout == "acme\ndefault\n"
        newer = tenants("new-key", "acme").stdout
        shown = json.loads(tenants("show", "acme").stdout)
        tenants("revoke-key", "acme", shown["keys"][0]["id"])
        assert status(key) == 401
        assert status(newer) == 200
        tenants("delete", "acme", "--yes")
        eventually(lambda: status(newer) == 401)
    assert tenants("show", "acme").stderr == "Error: There is no tenant 'acme'.\n"
