"""The `tenants` commands. They work on the data directory, whether or not a server is running."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import click

from . import options

if TYPE_CHECKING:
    from ..tenants.repository import TenantRepository

T = TypeVar("T")


@click.group()
def tenants() -> None:
    """Manage tenants and their API keys. A running server follows within a second."""


def _run(data_dir: Path | None, work: Callable[["TenantRepository"], Awaitable[T]]) -> T:
    from .bootstrap import read_settings, with_tenants

    return with_tenants(read_settings({"data_dir": data_dir}), work)


@tenants.command("list")
@options.data_dir
def list_tenants(data_dir: Path | None) -> None:
    """Print each tenant's name."""
    for name in _run(data_dir, lambda repository: repository.names()):
        click.echo(name)


@tenants.command()
@click.argument("name")
@options.data_dir
def show(name: str, data_dir: Path | None) -> None:
    """Print a tenant's settings, key ids and catalogs."""
    tenant = _run(data_dir, lambda repository: repository.get(name))
    click.echo(json.dumps(tenant.summary(), indent=2, ensure_ascii=False))


@tenants.command()
@click.argument("name")
@click.argument("settings", type=click.File("rb"))
@options.data_dir
def put(name: str, settings: BinaryIO, data_dir: Path | None) -> None:
    """Create a tenant and print its key, or replace its settings.

    SETTINGS is a JSON file, or - for standard input.
    """
    from ..tenants.settings import TenantSettings

    text = settings.read()
    if key := _run(data_dir, lambda repository: repository.put(name, TenantSettings.read(text))):
        click.echo(key)


@tenants.command()
@click.argument("name")
@click.confirmation_option(prompt="Its sessions, catalogs and audit trail go too. Delete it?")
@options.data_dir
def delete(name: str, data_dir: Path | None) -> None:
    """Delete a tenant and all that it has."""
    _run(data_dir, lambda repository: repository.delete(name))


@tenants.command("new-key")
@click.argument("name")
@click.option("--revoke-others", is_flag=True, help="End the tenant's other keys at once.")
@options.data_dir
def new_key(name: str, revoke_others: bool, data_dir: Path | None) -> None:
    """Print a new API key."""
    click.echo(_run(data_dir, lambda repo: repo.issue_key(name, revoke_others=revoke_others)))


@tenants.command("revoke-key")
@click.argument("name")
@click.argument("key_id")
@options.data_dir
def revoke_key(name: str, key_id: str, data_dir: Path | None) -> None:
    """End an API key, by the id that `show` lists."""
    _run(data_dir, lambda repository: repository.revoke_key(name, key_id))


@tenants.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.data_dir
def load(folder: Path, data_dir: Path | None) -> None:
    """Load tenants from folders, as `serve --tenants` does when it starts."""
    from ..tenants.folders import load_folders

    loaded = _run(data_dir, lambda repository: load_folders(repository, folder))
    for name, key in loaded.new_keys.items():
        click.echo(f"{name} {key}")
    if loaded.problems:
        raise click.ClickException("\n".join(loaded.problems))
