"""Loads tenants from the operator's folders: `<name>/tenant.json` and `<name>/catalogs/<any>/`."""

from contextlib import suppress
from dataclasses import dataclass, field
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
    loaded, folders = Loaded(), _folders(root)
    # A missing folder may only be unmounted, so its tenant keeps its sessions and keys.
    for name in set(await repository.names()) - {folder.name for folder in folders}:
        with suppress(NotAllowed):
            await repository.change(name, _release)
    for folder in folders:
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

    def apply_settings(record: TenantRecord) -> str | None:
        record.from_folder = settings is not None
        if settings:
            record.settings = settings.as_json()
        return record.issue_first_key(name)

    if key := await repository.change(name, apply_settings, create=True):
        loaded.new_keys[name] = key
    present, problems = set(), []
    for catalog in _folders(folder / "catalogs"):
        try:
            present.add((await repository.add_catalog(name, read_folder(catalog))).catalog.id)
        except CatalogError as error:
            problems.append(f"{catalog}/{error}")
    loaded.problems += problems

    def drop_the_rest(record: TenantRecord) -> None:
        kept = record.catalogs.items()
        record.catalogs = {key: one for key, one in kept if key in present or not one.from_folder}

    if not problems:
        await repository.change(name, drop_the_rest)


def _release(record: TenantRecord) -> None:
    record.from_folder = False


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("*") if path.is_dir() and path.name[0] not in "._")
