"""Tenants as the operator's folders: `<name>/tenant.json` and `<name>/catalogs/<any>/`."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..exceptions import BadSettings, CatalogError, NotAllowed
from ..render.catalog_source import read_folder
from .repository import TenantRepository
from .settings import TenantSettings
from .tenant import TenantRecord


@dataclass(slots=True)
class Loaded:
    new_keys: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Whatever was refused. In each case what was loaded before stays in force."""


async def load_folders(repository: TenantRepository, root: Path) -> Loaded:
    loaded, folders = Loaded(), {folder.name: folder for folder in _folders(root)}
    for name in await repository.names():
        if name not in folders:
            # Its sessions and keys are not thrown away for a folder that may only be unmounted.
            with suppress(NotAllowed):
                await repository.change(name, _release)
    for folder in folders.values():
        try:
            await _load_tenant(repository, folder, loaded)
        except BadSettings as error:
            loaded.problems.append(f"{folder / 'tenant.json'}: {error}")
        except NotAllowed as error:
            loaded.problems.append(f"{folder}: {error}")
    return loaded


async def _load_tenant(repository: TenantRepository, folder: Path, loaded: Loaded) -> None:
    name, file = folder.name, folder / "tenant.json"
    settings = TenantSettings.read(file.read_bytes()) if file.is_file() else None
    if key := await repository.change(
        name, partial(_settle, name=name, settings=settings), create=True
    ):
        loaded.new_keys[name] = key
    present, problems = set(), []
    for catalog in _folders(folder / "catalogs"):
        try:
            compiled = await repository.add_catalog(name, read_folder(catalog))
        except CatalogError as error:
            problems.append(f"{catalog}/{error}")
        else:
            present.add(compiled.catalog.id)
    loaded.problems += problems

    def drop_the_rest(record: TenantRecord) -> None:
        kept = record.catalogs.items()
        record.catalogs = {key: one for key, one in kept if key in present or not one.from_folder}

    if not problems:
        await repository.change(name, drop_the_rest)


def _release(record: TenantRecord) -> None:
    record.from_folder = False


def _settle(record: TenantRecord, name: str, settings: TenantSettings | None) -> str | None:
    record.from_folder = settings is not None
    if settings:
        record.settings = settings.as_json()
    return None if record.ever_had_key else record.issue_key(name)


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("*") if path.is_dir() and path.name[0] not in "._")
