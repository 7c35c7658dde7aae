"""Other programs, run for real on loopback: Redis, nginx, and servers that can be killed."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress

from .server import ADMIN_KEY, API_KEY, COMMAND, eventually, free_port

SECRET_KEY = "test-secret"


class Program:
    """Started on entering, and again on request, always on the same port."""

    def __init__(self, folder, port, arguments, env=()):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self._arguments, self._env = folder, port, arguments, dict(env)
        self.url, self.log = f"http://127.0.0.1:{port}", folder / "log"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def start(self):
        path = f"{os.environ['PATH']}:/usr/sbin"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, self._arguments)),
                cwd=self.folder,
                env={"PATH": path, **self._env},
                stdout=log,
                stderr=log,
            )
        eventually(self._is_up, 30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1) as line:
            line.sendall(self.probe)
            return line.recv(20).startswith(self.answer)

    probe, answer = b"GET /healthz HTTP/1.0\r\n\r\n", b"HTTP"


class Redis(Program):
    probe, answer = b"PING\r\n", b"+PONG"

    def __init__(self, folder, *options):
        port = free_port()
        persistence = ["--appendonly", "yes", "--save", ""]
        arguments = ["redis-server", "--bind", "127.0.0.1", "--port", port, *persistence, *options]
        super().__init__(folder, port, arguments)
        self.url = f"redis://127.0.0.1:{port}"


def renderer(folder, *options, **settings):
    port = free_port()
    settings = {"api_key": API_KEY, "admin_key": ADMIN_KEY, "secret_key": SECRET_KEY, **settings}
    env = {f"A2UI_{name.upper()}": str(value) for name, value in settings.items()}
    return Program(folder, port, [COMMAND, "serve", "--port", port, *options], env)


@contextmanager
def nginx(folder, port, site):
    """`site` goes inside the http block."""
    folder.mkdir()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {paths} {site} }}"
    )
    arguments = ["nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    with Program(folder, port, arguments) as proxy:
        yield proxy
