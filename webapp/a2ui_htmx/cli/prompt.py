"""The `prompt` command."""

import json
from typing import Any

import click

from . import options


@click.command()
@click.option(
    "--tenant", envvar="A2UI_TENANT", default="default", help="Whose catalogs to describe."
)
@click.option("--catalog", envvar="A2UI_CATALOG", help="The id of the one catalog to describe.")
@click.option("--capabilities", is_flag=True, help="Print a2uiClientCapabilities instead.")
@options.data_dir
@options.tenants
def prompt(tenant: str, catalog: str | None, capabilities: bool, **given: Any) -> None:
    """Print a system prompt that tells a model exactly what will render."""
    from ..protocol.versions import client_capabilities
    from ..render.prompt import system_prompt
    from .bootstrap import plain_errors, read_settings, read_tenant

    with plain_errors():
        catalogs = read_tenant(read_settings(given), tenant).offering(catalog)
    if capabilities:
        click.echo(json.dumps(client_capabilities(catalogs), indent=2))
    else:
        click.echo(system_prompt(catalogs.values()))
