"""Runs an application under uvicorn, in one process or several."""

import asyncio
import atexit
import gc
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import click
import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from ..app import create_app
from ..metrics import SHARED_FOLDER
from ..settings import Settings
from .bootstrap import plain_errors
from .connections import HttpProtocol, WebSocketProtocol
from .logs import set_up_logging

_DRAIN_SECONDS = 3
_BACKLOG = 4096
_UNSENT_BYTES = 64 * 1024
_THREAD_STACK_BYTES = 2 * 1024 * 1024


def run(
    create: Callable[[Settings], FastAPI], settings: Settings, *, open_browser: bool = False
) -> None:
    _prepare_process(settings)
    # Uvicorn raises a signal again once it has drained; this lets cleanup run for both kinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    async def serve(listener: socket.socket) -> None:
        async with app.router.lifespan_context(app):
            url = _announce(settings, listener)
            if open_browser:
                click.launch(url)
            await uvicorn.Server(config).serve([listener])

    with plain_errors(), _listen(settings) as listener:
        app = _under_prefix(create(settings), settings)
        config = _config(app, settings, lifespan="off")
        with (
            suppress(KeyboardInterrupt),
            asyncio.Runner(loop_factory=config.get_loop_factory()) as runner,
        ):
            runner.run(serve(listener))


def run_workers(settings: Settings) -> None:
    async def set_up(app: FastAPI) -> None:
        """Make the first keys and load the folders once, and not in each worker."""
        async with app.state.prepared():
            pass

    set_up_logging(settings.log_format)
    with plain_errors(), _listen(settings) as listener, tempfile.TemporaryDirectory() as metrics:
        asyncio.run(set_up(create_app(settings)))
        os.environ.setdefault(SHARED_FOLDER, metrics)
        _announce(settings, listener)
        worker = partial(_worker, settings.model_copy(update={"tenants": None}))
        config = _config(worker, settings, factory=True, workers=settings.workers)
        Multiprocess(config, sockets=[listener]).run()


def _worker(settings: Settings) -> FastAPI:
    _prepare_process(settings)
    return _under_prefix(create_app(settings, show_key=None), settings)


def _prepare_process(settings: Settings) -> None:
    set_up_logging(settings.log_format)
    # The event loop waits this long, again and again, for a thread that is drawing a large page.
    sys.setswitchinterval(0.0005)
    # A paused job keeps its thread, and a limit on the process's memory counts the whole stack.
    threading.stack_size(_THREAD_STACK_BYTES)
    # A full collection walks every session while all else waits, and sessions make few cycles.
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)
    # Nor is there need of one at exit, where it would take seconds.
    atexit.register(gc.freeze)
    if sys.platform != "win32":
        import resource

        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def _under_prefix(app: FastAPI, settings: Settings) -> FastAPI:
    """Serve under the public URL's path too, so that a proxy may pass it on or strip it."""
    if settings.public_url:
        app.root_path = (settings.public_url.path or "").rstrip("/")
    return app


def _config(app: Callable[..., Any], settings: Settings, **more: Any) -> uvicorn.Config:
    largest = settings.limits.message_bytes
    http: Any = partial(HttpProtocol, stall_seconds=settings.stall_seconds)
    sockets: Any = partial(WebSocketProtocol, most_unread=8 * largest)
    return uvicorn.Config(
        app,
        http=http,
        ws=sockets,
        log_config=None,
        # An access log would hold the tokens of links.
        access_log=False,
        server_header=False,
        backlog=_BACKLOG,
        ws_max_size=largest,
        # Compressed, a few kilobytes would stand for the largest frame.
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        **more,
    )


def _announce(settings: Settings, listener: socket.socket) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}/"
    click.echo(f"Listening on {url}")
    return url


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    # Connections inherit this. Without it, small patches wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # Closing a socket waits until its buffer has been read, which may be never.
        milliseconds = settings.stall_seconds * 1000
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        # Otherwise a slow reader must take megabytes before it is seen not to have stalled.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
    return listener
