"""The `serve`, `demo` and `studio` commands."""

import tempfile
from typing import Any

import click

from . import options


@click.command()
@options.host
@options.port
@options.data_dir
@click.option("--store", metavar="URL", help="Keep state in Redis, as in redis://localhost:6379.")
@click.option("--workers", type=int, help="Processes to serve with.  [default: 1]")
@options.tenants
@options.public_url
@click.option("--studio", is_flag=True, default=None, help="Serve /studio, behind tenants' keys.")
def serve(**given: Any) -> None:
    """Serve sessions to host applications, agents and viewers."""
    from ..app import create_app
    from .bootstrap import read_settings
    from .runner import run, run_workers

    settings = read_settings(given)
    if settings.workers > 1:
        run_workers(settings)
    else:
        run(create_app, settings)


@click.command()
@options.host
@options.port
@click.option("--open", "opens", is_flag=True, envvar="A2UI_OPEN", help="Open it in a browser.")
def demo(opens: bool, **given: Any) -> None:
    """Show a scripted agent. It needs no key, model or network, and keeps nothing."""
    from ..demo.app import create_demo
    from .bootstrap import read_settings
    from .runner import run

    with tempfile.TemporaryDirectory(prefix="a2ui-demo-") as data_dir:
        settings = read_settings({**given, "data_dir": data_dir})
        run(create_demo, settings.model_copy(update={"store": None}), open_browser=opens)


@click.command()
@click.option("--port", type=int, default=8001, show_default=True, help="0 picks a free one.")
@options.data_dir
@options.tenants
@click.option("--open", "opens", is_flag=True, envvar="A2UI_OPEN", help="Open it in a browser.")
def studio(opens: bool, **given: Any) -> None:
    """Compose, review, replay and inspect surfaces, on this machine and with no key."""
    from .bootstrap import read_settings
    from .local_studio import create_local_studio
    from .runner import run

    own = {"host": "127.0.0.1", "public_url": None, "studio": True}
    run(create_local_studio, read_settings(given).model_copy(update=own), open_browser=opens)
