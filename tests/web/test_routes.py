"""Every route, with every kind of credential, from the right tenant and the wrong one."""

from contextlib import suppress

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ..support.a2ui import bind, button, component, screen
from ..support.server import ADMIN_KEY, bearer, running
from ..support.tiles import tile_server

HOST, AGENT = {"host"}, {"host", "agent"}
ANY_HOST = {"host", "other host"}
ANYONE = None

WHO_MAY = {
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /metrics": ANYONE,
    "GET /docs": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /embed.js": ANYONE,
    "GET /static/{asked_version}/{name}": ANYONE,
    "POST /api/sessions": ANY_HOST,
    "GET /api/audit": ANY_HOST,
    "GET /api/catalogs": ANY_HOST,
    "POST /api/catalogs": ANY_HOST,
    "DELETE /api/catalogs": HOST,
    "GET /api/prompt": ANY_HOST,
    "GET /api/sessions/{session_id}": AGENT,
    "DELETE /api/sessions/{session_id}": HOST,
    "POST /api/sessions/{session_id}/links": HOST,
    "POST /api/sessions/{session_id}/tokens": HOST,
    "POST /api/sessions/{session_id}/messages": AGENT,
    "GET /api/sessions/{session_id}/events": AGENT,
    "GET /api/sessions/{session_id}/prompt": AGENT,
    "WEBSOCKET /api/sessions/{session_id}/socket": AGENT,
    "GET /api/sessions/{session_id}/files/{file_id}": AGENT,
    "GET /s/{session_id}/scripts/{version}/{name}.js": ANYONE,
    "GET /embed/{session_id}/scripts/{version}/{name}.js": ANYONE,
    "GET /s/{session_id}/tiles/{key}/{zoom}/{column}/{row}": {"tile key"},
    "GET /embed/{session_id}/tiles/{key}/{zoom}/{column}/{row}": {"tile key"},
    "GET /api/tenants": {"operator"},
    "GET /api/tenants/{name}": {"operator"},
    "PUT /api/tenants/{name}": {"operator"},
    "DELETE /api/tenants/{name}": {"operator"},
    "POST /api/tenants/{name}/keys": {"operator"},
    "DELETE /api/tenants/{name}/keys/{key_id}": {"operator"},
    "GET /s/{session_id}/": {"link", "pass"},
    "GET /embed/{session_id}/": {"link", "pass"},
    "POST /s/{session_id}/": {"pass"},
    "POST /embed/{session_id}/": {"pass"},
    "GET /s/{session_id}/stream": {"pass"},
    "GET /embed/{session_id}/stream": {"pass"},
    "GET /embed/{session_id}/theme": {"pass"},
}

CATALOG = {"catalog": {"catalogId": "mine"}}
BODIES = {"POST /api/catalogs": CATALOG, "POST /api/sessions/{session_id}/messages": []}
SURFACE = screen(
    component("map", "Map", pins=[]),
    component("file", "FileUpload", label="File", value=bind("/file")),
    button("send", {"file": bind("/file")}),
    catalog="data",
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        tile_server() as tiles,
        running(tmp_path_factory.mktemp("data"), tile_url=tiles.url) as server,
    ):
        yield server


def test_every_route_has_an_entry(server):
    routes = {
        f"{method} {route.path}"
        for route in iter_route_contexts(server.app.routes)
        for method in getattr(route, "methods", None) or ["WEBSOCKET"]
        if method != "HEAD"
    }
    assert routes == WHO_MAY.keys()


def credentials_of(tenant, session):
    viewer_pass = session.page().one("#pass").attributes["value"]
    link = session.url.partition("?t=")[2]
    tile_key = session.page().all("image")[0].attributes["href"].split("/")[1]
    own = {"agent": session.token, "link": link, "pass": viewer_pass, "tile key": tile_key}
    return {"host": tenant.key, **own}


@pytest.mark.parametrize("route", WHO_MAY)
def test_only_the_right_credentials_pass(server, route):
    tenant, other = server.tenant(), server.tenant()
    session = tenant.open(SURFACE)
    tenant.http.post("/api/catalogs", json=CATALOG)
    credentials = {
        "nobody": "",
        "made up": f"a2ui_{tenant.name}.0.0",
        "operator": ADMIN_KEY,
        **credentials_of(tenant, session),
        **{f"other {k}": v for k, v in credentials_of(other, other.open(SURFACE)).items()},
        **{
            f"sibling {k}": v
            for k, v in credentials_of(tenant, tenant.open(SURFACE)).items()
            if k != "host"
        },
    }
    method, pattern = route.split()
    names = {"session_id": session.id, "name": tenant.name, "key_id": tenant.key.split(".")[1]}
    pattern = pattern.replace("{asked_version}/{name}", "0/page.js")
    pattern = pattern.replace("{version}/{name}", "data/Map").replace(
        "{zoom}/{column}/{row}", "1/0/0"
    )
    names["file_id"] = session.upload("a.txt", b"a") if "file_id" in pattern else ""

    def passes(token):
        """The token goes in every place where any route looks for one."""
        path = pattern.format(**names, key=token or "none")
        headers = {"A2UI-Pass": token, "Cookie": f"a2ui-pass={token}"}
        headers["Authorization"] = bearer(token)["Authorization"].strip()
        if method == "WEBSOCKET":
            with (
                suppress(InvalidStatus),
                connect(f"ws{server.url[4:]}{path}", additional_headers=headers),
            ):
                return True
            return False
        query = {"t": token, "tokens": "{}"} | ({"catalog": "mine"} if method == "DELETE" else {})
        body = {"json": BODIES.get(route)} if "/api/" in path else {"data": {"pass": token}}
        with server.http.stream(method, path, params=query, headers=headers, **body) as answer:
            assert answer.status_code < 400 or answer.status_code in (401, 403, 404)
            return answer.status_code < 400

    allowed = WHO_MAY[route] or credentials.keys()
    # Those who may come last, since they may delete the thing.
    order = sorted(credentials, key=lambda who: who in allowed)
    assert {who for who in order if passes(credentials[who])} == set(allowed)
