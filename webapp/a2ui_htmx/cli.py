"""The `a2ui-htmx` command. Heavy modules are imported by the commands that need them."""

import tempfile
from pathlib import Path
from typing import Any

import click

_host = click.option("--host", help="Address to listen on.  [default: 127.0.0.1]")
_port = click.option("--port", type=int, help="Port to listen on.  [default: 8000]")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="a2ui-htmx")
def main() -> None:
    """Render A2UI on the server. Each option is also an A2UI_* variable."""


@main.command()
@_host
@_port
@click.option("--data-dir", type=Path, help="Where state is kept.  [default: a2ui-data]")
@click.option("--public-url", help="The address that links use, if not the one called.")
def serve(**options: Any) -> None:
    """Serve sessions to host applications, agents and viewers."""
    from .app import create_app
    from .server import read_settings, run

    run(create_app, read_settings(options), show_first_key=True)


@main.command()
@_host
@_port
@click.option("--open", "opens", is_flag=True, envvar="A2UI_OPEN", help="Open it in a browser.")
def demo(opens: bool, **options: Any) -> None:
    """Show a scripted agent. It needs no key, model or network, and keeps nothing."""
    from .demo.app import create_demo
    from .server import read_settings, run

    with tempfile.TemporaryDirectory(prefix="a2ui-demo-") as data_dir:
        run(create_demo, read_settings({**options, "data_dir": data_dir}), open_browser=opens)
