"""What every command does around its work: read settings, and say plainly what went wrong."""

import asyncio
import sqlite3
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import ValidationError
from pydantic_settings import SettingsError

from ..exceptions import (
    BadSettings,
    CatalogError,
    NotAllowed,
    NotFound,
    SetupError,
    StoreUnavailable,
)
from ..settings import Settings
from ..storage import DATABASE, Storage
from ..tenants.folders import load_folders
from ..tenants.models import describe
from ..tenants.repository import TenantRepository
from ..tenants.settings import TenantSettings
from ..tenants.tenant import DEFAULT_TENANT, Tenant

T = TypeVar("T")


def read_settings(options: Mapping[str, Any]) -> Settings:
    """Read the settings. Options that were given win over the environment."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise click.UsageError(describe(error)) from error
    except SettingsError as error:
        raise click.UsageError(str(error)) from error


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SetupError, StoreUnavailable, sqlite3.DatabaseError) as error:
        raise click.ClickException(str(error)) from error
    except (BadSettings, CatalogError, NotAllowed, NotFound) as error:
        raise click.ClickException(str(error)) from error


def with_tenants(settings: Settings, work: Callable[[TenantRepository], Awaitable[T]]) -> T:
    async def run() -> T:
        storage = Storage(settings)
        async with storage.opened():
            return await work(storage.tenants)

    with plain_errors():
        return asyncio.run(run())


def read_tenant(settings: Settings, name: str) -> Tenant:
    """Read a tenant from the operator's folders if given, else from the store, changing neither."""
    if not settings.tenants and (settings.store or (settings.data_dir / DATABASE).exists()):
        return with_tenants(settings, lambda tenants: tenants.get(name))

    async def read(tenants: TenantRepository) -> Tenant:
        await tenants.put(DEFAULT_TENANT, TenantSettings())
        if settings.tenants and (loaded := await load_folders(tenants, settings.tenants)).problems:
            raise click.ClickException("\n".join(loaded.problems))
        return await tenants.get(name)

    with tempfile.TemporaryDirectory() as scratch:
        return with_tenants(
            settings.model_copy(update={"data_dir": Path(scratch), "store": None}), read
        )
