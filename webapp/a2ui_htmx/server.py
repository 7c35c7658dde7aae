"""Runs an application for the command line, and says plainly why if it cannot."""

import asyncio
import logging
import signal
import socket
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import click
import uvicorn
from fastapi import FastAPI
from pydantic import ValidationError
from pydantic_settings import SettingsError

from .app import SetupError
from .sessions.store import StoreUnavailable
from .settings import Settings
from .web.bodies import describe

_DRAIN_SECONDS = 3
_BACKLOG = 2048


def read_settings(options: Mapping[str, Any]) -> Settings:
    """Options that were given win over the environment."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise click.UsageError(describe(error)) from error
    except SettingsError as error:
        raise click.UsageError(str(error)) from error


def run(
    create: Callable[[Settings], FastAPI],
    settings: Settings,
    *,
    show_first_key: bool = False,
    open_browser: bool = False,
) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    # Uvicorn raises a signal again once it has drained; this lets cleanup run for both kinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    async def serve(config: uvicorn.Config, listener: socket.socket) -> None:
        async with app.router.lifespan_context(app):
            if show_first_key and (key := await app.state.services.api_keys.make_first_key()):
                click.echo(f"API key for the tenant 'default', shown only this once: {key}")
            host = f"[{settings.host}]" if ":" in settings.host else settings.host
            url = f"http://{host}:{listener.getsockname()[1]}/"
            click.echo(f"Listening on {url}")
            if open_browser:
                click.launch(url)
            await uvicorn.Server(config).serve([listener])

    try:
        with _listen(settings) as listener:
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
    except (OSError, SetupError, StoreUnavailable, sqlite3.DatabaseError) as error:
        raise click.ClickException(str(error)) from error


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    # Connections inherit this. Without it, small patches wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
