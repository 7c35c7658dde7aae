"""Runs an application under uvicorn."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import click
import uvicorn
from fastapi import FastAPI

from ..settings import Settings
from .running import plain_errors

_DRAIN_SECONDS = 3
_BACKLOG = 2048


def run(
    create: Callable[[Settings], FastAPI],
    settings: Settings,
    *,
    open_browser: bool = False,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # It logs each URL that it calls, and an agent's may hold a key.
    logging.getLogger("httpx2").setLevel(logging.WARNING)
    # Uvicorn raises a signal again once it has drained; this lets cleanup run for both kinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    async def serve(config: uvicorn.Config, listener: socket.socket) -> None:
        async with app.router.lifespan_context(app):
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            url = f"http://{host}:{listener.getsockname()[1]}/"
            click.echo(f"Listening on {url}")
            if open_browser:
                click.launch(url)
            await uvicorn.Server(config).serve([listener])

    with plain_errors(), _listen(settings) as listener:
        app = create(settings)
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_level="warning",
            # An access log would hold the tokens of links.
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        runner = asyncio.Runner(loop_factory=config.get_loop_factory())
        with suppress(KeyboardInterrupt), runner:
            runner.run(serve(config, listener))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    # Connections inherit this. Without it, small patches wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
