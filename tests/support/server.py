"""Real servers on loopback, and a client for their API."""

import os
import re
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import uvicorn

from a2ui_htmx.app import create_app
from a2ui_htmx.settings import Settings

from .a2ui import flatten
from .local import Page

API_KEY = "test-key"
ADMIN_KEY = "test-admin-key"
COMMAND = str(Path(sys.executable).parent / "a2ui-htmx")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def eventually(probe, seconds=5):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Remote:
    """One session, as its host and its agent see it."""

    def __init__(self, http, opened):
        self.http, self.id, self.url = http, opened["id"], opened["url"]
        self.embed_url, self.token = opened["embedUrl"], opened["agentToken"]
        self.path = f"/api/sessions/{self.id}"

    def send(self, *messages):
        answer = self.http.post(
            f"{self.path}/messages", json=flatten(messages), headers=bearer(self.token)
        )
        return answer.raise_for_status().json()

    def events(self, after=0):
        answer = self.http.get(f"{self.path}/events?after={after}", headers=bearer(self.token))
        return answer.raise_for_status().json()["events"]

    def actions(self):
        return [e["message"]["action"] for e in self.events() if "action" in e["message"]]

    def say(self, text):
        """Type into the chat, and wait until the agent has finished or failed."""
        assert self.post({"chat": "say", "say": text}).status_code == 204
        return self.settled()

    def settled(self):
        return eventually(lambda: (page := self.page()).all(".a2-dots") == [] and page, 15)

    def page(self):
        return Page(self.http.get(self.url).raise_for_status().text)

    def viewer_pass(self):
        return self.page().one("#pass").attributes["value"]

    def post_file(self, name, content, **form):
        form = {"pass": self.viewer_pass(), "once": time.time(), **form}
        files = {self.page().one("[type=file]").attributes["name"]: (name, content)}
        headers = {"HX-Request": "true"}
        return self.http.post(f"/s/{self.id}/", data=form, files=files, headers=headers)

    def upload(self, name, content):
        """Choose a file and press "send", whose context is `file`. Returns the file's id."""
        self.post_file(name, content, press=self.page().button("send")).raise_for_status()
        return self.actions()[-1]["context"]["file"]["fileId"]

    def surfaces(self):
        return self.page().one("#surfaces").html

    def post(self, form, headers=None):
        """Post as the page's script does."""
        form = {"pass": self.viewer_pass(), "once": time.time(), **form}
        headers = {"HX-Request": "true", **(headers or {})}
        return self.http.post(f"/s/{self.id}/", data=form, headers=headers)


def reopened(server, session):
    """The same session, through another server."""
    path = session.url.split("/", 3)[3]
    opened = {"id": session.id, "url": f"/{path}", "embedUrl": "", "agentToken": session.token}
    return Remote(server.http, opened)


def visit_chat(browser):
    """The session of a chat's `/`, opened as its page would, once the agent has had its say."""
    url = browser.get("/", follow_redirects=True).url
    opened = {"id": url.path.split("/")[2], "url": url.raw_path.decode()}
    session = Remote(browser, {**opened, "embedUrl": "", "agentToken": ""})
    session.post({}).raise_for_status()
    session.settled()
    return session


class Client:
    """Calls with one key, over connections that all of a server's clients share."""

    def __init__(self, pool, key):
        self._pool, self._key = pool, key

    def __getattr__(self, method):
        def call(*arguments, headers=None, **options):
            headers = {**bearer(self._key), **(headers or {})}
            return getattr(self._pool, method)(*arguments, headers=headers, **options)

        return call


class Server:
    """A server, as one tenant's host application sees it."""

    def __init__(self, url, pool, name="default", key=API_KEY):
        self.url, self.pool, self.name, self.key = url, pool, name, key
        self.http, self.admin = Client(pool, key), Client(pool, ADMIN_KEY)

    def as_tenant(self, name, key):
        return Server(self.url, self.pool, name, key)

    def tenant(self, name=None, **settings):
        name = name or secrets.token_hex(4)
        answer = self.admin.put(f"/api/tenants/{name}", json=settings).raise_for_status()
        return self.as_tenant(name, answer.json()["apiKey"])

    def upload(self, body):
        answer = self.http.post("/api/catalogs", json=body)
        assert answer.status_code == 201, answer.text
        return answer.json()

    def open(self, *messages, **config):
        opened = self.http.post("/api/sessions", json={"actions": ["*"], **config})
        remote = Remote(self.http, opened.raise_for_status().json())
        if messages:
            remote.report = remote.send(*messages)
        return remote


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1)
        runner = uvicorn.Server(config)
        thread = threading.Thread(target=runner.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: runner.started)
            yield url
        finally:
            runner.should_exit = True
            thread.join()


@contextmanager
def connected(url):
    with httpx.Client(base_url=url, timeout=30, trust_env=False) as pool:
        yield Server(url, pool)


@contextmanager
def running(data_dir, authorize=None, agent=None, **settings):
    settings = {"data_dir": data_dir, "api_key": API_KEY, "admin_key": ADMIN_KEY, **settings}
    app = create_app(Settings(**settings), authorize=authorize, agent=agent)
    with serving(app) as url, connected(url) as server:
        server.app, server.services = app, app.state.services
        yield server


@contextmanager
def command(*arguments, program=COMMAND, cwd=None, env=None):
    """The command line's server, in a process of its own."""
    environment = {name: value for name, value in os.environ.items() if "A2UI_" not in name}
    with subprocess.Popen(
        [program, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=cwd,
        env={**environment, **({"A2UI_API_KEY": API_KEY} if env is None else env)},
    ) as process:
        try:
            banner = ""
            while not (listening := re.search(r"Listening on (http://[^/]+)(\S*)", banner)):
                line = process.stdout.readline()
                assert line, banner
                banner += line
            with connected(listening[1]) as server:
                server.process, server.banner, server.home = (
                    process,
                    banner,
                    "".join(listening.groups()),
                )
                eventually(lambda: _answers(server))
                yield server
        finally:
            process.terminate()


def _answers(server):
    with suppress(httpx.ConnectError):
        return server.http.get("/healthz") is not None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
