"""What each format version stored must open, whole, in every later release.

A fixture is written once, by `python -m tests.stores.test_migrations`, and never changed.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from a2ui_htmx.stores.base import FORMAT_VERSION

from ..support.a2ui import bind, button, component, data, field, screen, text
from ..support.catalogs import CUSTOM, catalog, prop, schema
from ..support.server import Remote, running

STORED = Path(__file__).parents[1] / "stored"
SECRET_KEY = "the fixture's key"


def observed(server, key, opened):
    tenant = server.as_tenant("acme", key)
    link = tenant.http.post(f"/api/sessions/{opened['id']}/links").json()
    session = Remote(tenant.http, opened | link)
    file_id = session.actions()[0]["context"]["file"]["fileId"]
    return {
        "shown": session.page().transcript,
        "draft": session.page().one("[type=text]").attributes["value"],
        "state": tenant.http.get(session.path).json(),
        "events": session.events(),
        "file": tenant.http.get(f"{session.path}/files/{file_id}").text,
        "audit": tenant.http.get("/api/audit").json(),
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_format_opens_whole(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "a2ui.sqlite3")) as db:
        db.executescript((STORED / f"{version}.sql").read_text())
    kept = json.loads((STORED / f"{version}.json").read_text())
    with running(tmp_path, secret_key=SECRET_KEY, session_seconds=10**10) as server:
        assert observed(server, kept["key"], kept["opened"]) == kept["observed"]


def write_fixture(folder):
    with running(folder, secret_key=SECRET_KEY) as server:
        tenant = server.tenant("acme")
        parts = {"X": [text("root", prop("name"))]}
        own = catalog(X=schema(name="DynamicString"))
        tenant.upload({"catalog": own, "compositions": parts, "extends": "data"})
        upload = component("file", "FileUpload", label="File", value=bind("/file"))
        checked = field("f", "/f", validationRegexp="^a d")
        form = [component("x", "X", name=bind("/v")), checked, upload]
        session = tenant.open(
            screen(*form, button("send", {"file": bind("/file")}), catalog=CUSTOM)
        )
        # Enough to make a snapshot. The journal before it is left out of the fixture.
        session.send(data("/v", "x" * 70_000), data("/v", "in the snapshot"))
        session.upload("a.txt", b"content")
        name = f"a:{session.page().field()}"
        session.post({f"was:{name}": "", name: "a draft"})
        session.send(data("/w", "in the journal"))
        opened = {"id": session.id, "agentToken": session.token}
        kept = {
            "key": tenant.key,
            "opened": opened,
            "observed": observed(server, tenant.key, opened),
        }
    with closing(sqlite3.connect(folder / "a2ui.sqlite3")) as db:
        db.execute("DELETE FROM journal WHERE revision <= (SELECT revision FROM snapshots)")
        dump = [*db.iterdump(), f"PRAGMA user_version = {FORMAT_VERSION};\n"]
    (STORED / f"{FORMAT_VERSION}.sql").write_text("\n".join(dump))
    (STORED / f"{FORMAT_VERSION}.json").write_text(json.dumps(kept, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_fixture(Path(scratch))
