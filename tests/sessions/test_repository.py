import re
import socket
import sqlite3
import subprocess
from contextlib import closing

from a2ui_htmx.sessions import cache

from ..support.a2ui import bind, button, create, data, field, screen, text
from ..support.server import COMMAND, bearer, command, reopened, running

FORM = screen(
    field("f", "/pw", variant="obscured"), field("g", "/g"), button("go", {"pw": bind("/pw")})
)


def fill_and_press(session):
    page = session.page()
    secret, plain = f"a:{page.field(0)}", f"b:{page.field(1)}"
    edits = {f"was:{secret}": "", secret: "hunter2", f"was:{plain}": "", plain: "draft"}
    assert session.post({**edits, "press": page.button("go")}).status_code == 204


def test_surfaces_drafts_and_undelivered_actions_survive_a_kill(tmp_path):
    with command("serve", "--port", 0, "--data-dir", tmp_path) as server:
        session = server.open(FORM)
        fill_and_press(session)
        surfaces, events = session.surfaces(), session.events()
        server.process.kill()
        assert "hunter2" not in server.process.stdout.read()
    assert "draft" in surfaces
    assert all(b"hunter2" not in file.read_bytes() for file in tmp_path.iterdir())
    assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {0}
    with command("serve", "--port", 0, "--data-dir", tmp_path) as server:
        session = reopened(server, session)
        assert session.surfaces() == surfaces
        assert session.events() == events


def test_the_journal_is_compacted(tmp_path):
    with running(tmp_path) as server:
        session = server.open(screen(text("t", bind("/v"))))
        for n in range(100):
            session.send(data("/v", f"{n} " + "x" * 10_000))
    with closing(sqlite3.connect(tmp_path / "a2ui.sqlite3")) as db:
        assert db.execute("SELECT count(*) FROM journal").fetchone()[0] < 16
    with running(tmp_path) as server:
        assert reopened(server, session).page().one(".a2-text").text().startswith("99 ")


def test_a_write_at_an_old_revision_is_redone_on_the_new_one(tmp_path):
    with running(tmp_path) as one, running(tmp_path) as two:
        first = one.open(create(), data("/log", []))
        second = reopened(two, first)
        for n in range(6):
            (first, second)[n % 2].send(data(f"/n{n}", []), data(f"/n{n}/-", n), data("/log/-", n))
        model = two.http.get(first.path).json()["surfaces"][0]["dataModel"]
    assert model == {"log": list(range(6)), **{f"n{n}": [n] for n in range(6)}}


def test_an_idle_session_leaves_memory_and_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_IDLE_SESSIONS_KEPT", 1)
    with running(tmp_path) as server:
        sessions = [server.open(screen(text("t", f"number {n}"))) for n in range(3)]
        assert len(server.services.sessions._repository.cache) == 1
        assert [s.page().one(".a2-text").text() for s in sessions] == [
            f"number {n}" for n in range(3)
        ]


def test_a_full_store_acknowledges_nothing_and_recovers(tmp_path):
    with running(tmp_path) as server:
        session = server.open(screen(text("t", bind("/v")), model={"v": "old"}))
        db = server.services.storage.store._db._on_loop
        db.execute("PRAGMA max_page_count = 1")
        answer = server.http.post(f"{session.path}/messages", json=data("/v", "new " * 9000))
        assert answer.status_code == 503
        assert session.page().one(".a2-text").text() == "old"
        db.execute("PRAGMA max_page_count = 100000")
        assert session.send(data("/v", "new"))["accepted"] == 1


def test_the_first_start_shows_a_key_once(tmp_path):
    with command("serve", "--port", 0, "--data-dir", tmp_path, env={}) as server:
        (key,) = re.findall(r"a2ui_\S+", server.banner)
        assert server.url.startswith("http://127.0.0.1:")
    with command("serve", env={"A2UI_PORT": "0", "A2UI_DATA_DIR": str(tmp_path)}) as server:
        assert "a2ui_" not in server.banner
        assert server.http.post("/api/sessions", headers=bearer(key)).status_code == 201
    assert all(key.encode() not in file.read_bytes() for file in tmp_path.iterdir())


def failure(*arguments):
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=30
    )
    assert done.returncode > 0
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_server_that_cannot_start_says_why(tmp_path):
    with running(tmp_path, secret_key="first"):
        pass
    assert "another secret key" in failure("serve", "--port", 0, "--data-dir", tmp_path)
    assert "port:" in failure("serve", "--port", 99999)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in failure("demo", "--port", taken.getsockname()[1])
    with closing(sqlite3.connect(tmp_path / "a2ui.sqlite3")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "newer release" in failure("serve", "--port", 0, "--data-dir", tmp_path)
