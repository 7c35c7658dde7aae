"""Two shops that embed the same agent, each in its own design.

    python examples/shop/shop.py        # then open http://localhost:8001/bloom

Bloom's catalog is an operator's folder. Volt's is uploaded through the API. This one program
plays every part: it starts the renderer, sets up the tenants, serves the shops and is the agent.
"""

import asyncio
import json
import os
import secrets
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.templating import Jinja2Templates

from a2ui_htmx.app import create_app
from a2ui_htmx.settings import Settings

HERE = Path(__file__).parent
RENDERER_PORT = int(os.environ.get("RENDERER_PORT", "8000"))
SHOP_PORT = int(os.environ.get("SHOP_PORT", "8001"))
# Two sites, as far as a browser is concerned.
RENDERER, SHOP = f"http://127.0.0.1:{RENDERER_PORT}", f"http://localhost:{SHOP_PORT}"
ADMIN_KEY = secrets.token_urlsafe()

api = httpx.AsyncClient(base_url=f"{RENDERER}/api", timeout=None)
keys, tenant_by_session, agents = {}, {}, set()


def read(name):
    return json.loads((HERE / name).read_text("utf-8"))


async def call(method, path, key, body=None):
    answer = await api.request(method, path, json=body, headers={"Authorization": f"Bearer {key}"})
    return answer.raise_for_status().json()


async def set_up_tenants():
    settings = {"actions": ["buy", "rate"], "embedOrigins": [SHOP]}
    for tenant in ("bloom", "volt"):
        answer = await call("PUT", f"/tenants/{tenant}", ADMIN_KEY, settings)
        keys.setdefault(tenant, answer.get("apiKey"))
    catalog = read("tenants/bloom/catalogs/shop/catalog.json")
    await call("POST", "/catalogs", keys["volt"], {"catalog": catalog, **read("volt.json")})


async def agent(session):
    """It knows nothing of either design."""
    path, token = f"/sessions/{session['id']}", session["agentToken"]
    await call("POST", f"{path}/messages", token, read("stream.json"))
    headers = {"Authorization": f"Bearer {token}", "Accept": "text/event-stream"}
    async with api.stream("GET", f"{path}/events", headers=headers) as events:
        async for line in events.aiter_lines():
            message = json.loads(line[5:])["message"] if line.startswith("data:") else {}
            if action := message.get("action"):
                replies = {"buy": "{name} is in your basket.", "rate": "Thanks for the {score}."}
                status = replies[action["name"]].format(**action["context"])
                update = {"surfaceId": "gifts", "path": "/status", "value": status}
                reply = {"version": "v0.9.1", "updateDataModel": update}
                await call("POST", f"{path}/messages", token, reply)


@asynccontextmanager
async def with_renderer(_):
    with tempfile.TemporaryDirectory() as data_dir:
        settings = Settings(data_dir=data_dir, admin_key=ADMIN_KEY, tenants=HERE / "tenants")
        app = create_app(settings, show_key=keys.__setitem__)
        renderer = uvicorn.Server(uvicorn.Config(app, port=RENDERER_PORT, log_level="warning"))
        serving = asyncio.create_task(renderer.serve())
        while not renderer.started:  # noqa: ASYNC110 - uvicorn offers no event to wait on
            await asyncio.sleep(0.05)
        await set_up_tenants()
        print(f"Listening on {SHOP}/bloom", flush=True)
        yield
        renderer.should_exit = True
        await serving


shop = FastAPI(lifespan=with_renderer)
templates = Jinja2Templates(HERE)


@shop.get("/{tenant}")
async def storefront(request: Request, tenant: str, floating: bool = False):
    if tenant not in ("bloom", "volt"):
        raise HTTPException(404)
    session = await call("POST", "/sessions", keys[tenant])
    tenant_by_session[session["id"]] = tenant
    agents.add(asyncio.create_task(agent(session)))
    context = {"tenant": tenant, "session": session, "renderer": RENDERER, "floating": floating}
    return templates.TemplateResponse(request, "page.html", context)


@shop.post("/links/{session_id}")
async def fresh_link(session_id: str):
    """A real shop checks here that the session belongs to whoever is signed in."""
    return await call("POST", f"/sessions/{session_id}/links", keys[tenant_by_session[session_id]])


if __name__ == "__main__":
    uvicorn.run(shop, port=SHOP_PORT, log_level="warning")
