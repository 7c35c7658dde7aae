"""Options that several commands share. Their defaults and variables belong to `Settings`."""

from pathlib import Path

import click

host = click.option("--host", help="Address to listen on.  [default: 127.0.0.1]")
port = click.option("--port", type=int, help="Port to listen on.  [default: 8000]")
data_dir = click.option("--data-dir", type=Path, help="Where state is kept.  [default: a2ui-data]")
public_url = click.option("--public-url", help="The address that links use, if not the one called.")
tenants = click.option("--tenants", type=Path, help="A folder with a folder for each tenant.")
