import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated
from uuid import uuid4

import httpx
import pytest
from fastapi import Cookie, FastAPI, Request
from fastapi.responses import RedirectResponse
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from a2ui_htmx import Client, Settings, User, mount, to_html
from a2ui_htmx.client import ApiError
from a2ui_htmx.exceptions import SetupError

from .support.a2ui import BASIC, button, call, component, create, screen, text
from .support.local import Page
from .support.server import bearer, serving


def test_messages_become_html_with_no_server():
    price = text("t", call("formatCurrency", value=1234.5, currency="EUR"))
    messages = screen(
        price, component("i", "Image", url="https://x.example/a"), text("<", "<b>", extra=1)
    )
    rendered = to_html(messages, locale="de-DE")
    assert Page(rendered.html).text == "1.234,50 € x.example <b>"
    assert len(rendered.warnings) == 2
    assert rendered.errors == []
    assert "<script" not in rendered.page
    assert rendered.page == to_html(messages, locale="de-DE").page


def test_a_mounted_renderer_uses_the_apps_login_check_and_lifespan(tmp_path):
    started, asked = [], []

    @asynccontextmanager
    async def lifespan(app):
        started.append(True)
        yield

    def login(who: Annotated[str, Cookie()] = ""):
        return who and User(who.partition(":")[0], tuple(who.split(":")[1:]))

    async def agent(turn):
        await turn.send(*screen(text("t", f"for {turn.user.id}"), button("go")))

    app = FastAPI(lifespan=lifespan)
    options = {"actions": ["go"], "opening": "", "settings": Settings(data_dir=tmp_path)}
    mount(
        app, "/a/b", agent=agent, login=login, authorize=lambda r: asked.append(r.user), **options
    )
    with serving(app) as url, httpx.Client(follow_redirects=True, cookies={"who": "ada"}) as ada:
        assert httpx.get(f"{url}/a/b/").status_code == 401
        answer = ada.get(f"{url}/a/b")
        start = {"pass": Page(answer.text).one("#pass").attributes["value"]}
        page = Page(ada.post(answer.url, data=start).text)
        assert started == [True]
        assert answer.url.path[:7] == "/a/b/s/"
        assert page.transcript == ["for adago"]
        assert ada.get(answer.url.join(page.all("script")[0].attributes["src"])).status_code == 200
        assert httpx.get(answer.url, headers={"Cookie": "who=eve"}).status_code == 403

        ada.cookies["who"] = "ada:promoted"
        form = {"pass": page.one("#pass").attributes["value"], "press": page.button("go")}
        assert ada.post(answer.url, data=form).status_code == 403
        assert asked == [User("ada", ("promoted",))]


def test_the_typed_client(server):
    async def use():
        async with Client(server.url, server.key) as client:
            session = await client.open_session(user=User("u"), locale="fr")
            report = await client.send(session.id, create(), create())
            (event,) = await client.events(session.id)
            assert report.accepted == 1
            assert event.id == 1
            assert event.message == report.errors[0]
            assert (await client.surfaces(session.id))[0]["surfaceId"] == "s"
            assert (await client.links(session.id, 60)).embed_url != session.embed_url
            assert "DateTimeInput" in await client.prompt(session.id)
            assert await client.upload_catalog({"catalog": {"catalogId": "typed"}}) == "typed"
            assert await client.audit(after=10**9) == []
            await client.delete_session(session.id)
            with pytest.raises(ApiError, match="404"):
                await client.events(session.id)

    server = server.tenant()
    # In a thread, since Playwright may have a loop running in this one.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, use()).result()


def test_a_websocket_answers_each_frame_resumes_events_and_ends_with_its_session(server):
    session = server.open(create(), create(), create())
    address = f"ws{server.url[4:]}{session.path}/socket?after=1"
    with connect(address, additional_headers=bearer(session.token)) as socket:
        hello, event = json.loads(socket.recv()), json.loads(socket.recv())
        assert BASIC in hello["a2uiClientCapabilities"]["v0.9"]["supportedCatalogIds"]
        assert event["type"] == "event"
        assert event["id"] == 2
        socket.send(f'{{"cut\n{json.dumps(create("other"))}')
        frames = {frame["type"]: frame for frame in (json.loads(socket.recv()) for _ in range(2))}
        assert frames["report"]["accepted"] == 1
        assert frames["report"]["errors"] == [frames["event"]["message"]]
        server.http.delete(session.path)
        with pytest.raises(ConnectionClosedError, match="4404"):
            socket.recv(5)


async def silent(turn):
    pass


def test_two_mounts_cannot_share_a_store(tmp_path):
    app = FastAPI()
    mount(app, "/staff", agent=silent, login=lambda: None, settings=Settings(data_dir=tmp_path))
    mount(app, "/other", agent=silent, settings=Settings(data_dir=tmp_path / "other"))
    with pytest.raises(SetupError, match="a store of its own"):
        mount(app, "/public", agent=silent, settings=Settings(data_dir=tmp_path))


def test_a_login_can_use_the_apps_state_and_exception_handlers(tmp_path):
    def login(request: Request, who: str = ""):
        return request.app.state.users[who]

    app = FastAPI()
    mount(app, "/chat", agent=silent, login=login, settings=Settings(data_dir=tmp_path))
    app.state.users = {"ada": uuid4()}
    app.add_exception_handler(KeyError, lambda *_: RedirectResponse("/login"))
    with serving(app) as url:
        assert httpx.get(f"{url}/chat/").headers["location"] == "/login"
        assert "/chat/s/" in httpx.get(f"{url}/chat/?who=ada").headers["location"]
