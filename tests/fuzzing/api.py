"""Schemathesis against a real server, as a host and then as the operator. Any 500 fails it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ..support.a2ui import screen, text
from ..support.programs import renderer
from ..support.server import ADMIN_KEY, API_KEY, connected

CONFIG = """
[parameters]
"path.session_id" = "{session}"
"path.name" = "fuzzed"
"""

with (
    tempfile.TemporaryDirectory() as folder,
    renderer(Path(folder)) as program,
    connected(program.url) as server,
):
    session = server.open(screen(text("t", "Hello")))
    Path(folder, "schemathesis.toml").write_text(CONFIG.format(session=session.id))
    # The operator goes last, so that no session is opened with a made-up agent or webhook to call.
    for key, only in (
        (API_KEY, ["--exclude-method=DELETE"]),
        (API_KEY, ["--include-method=DELETE"]),
        (ADMIN_KEY, ["--include-path-regex=^/api/tenants"]),
    ):
        command = [Path(sys.argv[1]).absolute(), "run", *only, "--warnings=off"]
        options = ["--checks=not_a_server_error", f"--header=Authorization: Bearer {key}"]
        if subprocess.call([*command, *options, f"{program.url}/openapi.json"], cwd=folder):
            sys.exit(program.log.read_text())
