"""`serve` and `demo`."""

import tempfile
from typing import Any

import click

from . import options


@click.command()
@options.host
@options.port
@options.data_dir
@options.tenants
@options.public_url
def serve(**given: Any) -> None:
    """Serve sessions to host applications, agents and viewers."""
    from ..app import create_app
    from .running import read_settings
    from .server import run

    run(create_app, read_settings(given))


@click.command()
@options.host
@options.port
@click.option("--open", "opens", is_flag=True, envvar="A2UI_OPEN", help="Open it in a browser.")
def demo(opens: bool, **given: Any) -> None:
    """Show a scripted agent. It needs no key, model or network, and keeps nothing."""
    from ..demo.app import create_demo
    from .running import read_settings
    from .server import run

    with tempfile.TemporaryDirectory(prefix="a2ui-demo-") as data_dir:
        run(create_demo, read_settings({**given, "data_dir": data_dir}), open_browser=opens)
