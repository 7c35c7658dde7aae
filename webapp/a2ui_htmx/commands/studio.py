"""`studio`."""

from typing import Any

import click

from . import options


@click.command()
@click.option("--port", type=int, default=8001, show_default=True, help="0 picks a free one.")
@options.data_dir
@options.tenants
@click.option("--open", "opens", is_flag=True, envvar="A2UI_OPEN", help="Open it in a browser.")
def studio(opens: bool, **given: Any) -> None:
    """Compose, review, replay and inspect surfaces, on this machine and with no key."""
    from ..local_studio import create_local_studio
    from .running import read_settings
    from .server import run

    own = {"host": "127.0.0.1", "public_url": None, "studio": True}
    run(create_local_studio, read_settings(given).model_copy(update=own), open_browser=opens)
