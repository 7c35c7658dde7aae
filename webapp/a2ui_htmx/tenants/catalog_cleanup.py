"""Deletes the versions of a tenant's catalogs that nothing uses any more."""

import time
from functools import partial

from .repository import TenantRepository
from .tenant import StoredVersion, TenantRecord

# Far longer than a worker can go on offering a version, and drawing with it, once it is replaced.
GRACE_SECONDS = 600
# Looking for a version's users reads every session, so one that was in use is left for a while.
_RECHECK_SECONDS = 6 * 3600


async def clean_up_catalogs(repository: TenantRepository, name: str) -> None:
    versions, now = repository.versions, time.time()
    record = (await repository.get(name, fresh=True)).record
    if not record.lists_all_versions:
        stored = await versions.stored(name)
        sizes = {one: len(await versions.read(name, one) or b"") for one in stored}
        await repository.change(name, partial(_list_all, sizes=sizes))
    elif any(record.versions[one].check_at is None for one in record.retired_versions):
        await repository.change(name, partial(_schedule, at=now + GRACE_SECONDS))
    due = {
        one: at
        for one in record.retired_versions
        if (at := record.versions[one].check_at) is not None and at <= now
    }
    if not due:
        return
    unused = await versions.unused(name, set(due))
    for version, check_at in due.items():
        encrypted = await versions.remove(name, version) if version in unused else None
        settle = partial(_settle, version=version, check_at=check_at, is_used=version not in unused)
        if await repository.change(name, settle) and encrypted:
            await versions.write(name, version, encrypted)  # It was uploaded again meanwhile.


def _list_all(record: TenantRecord, sizes: dict[str, int]) -> None:
    record.versions = {one: StoredVersion(size) for one, size in sizes.items()} | record.versions
    record.lists_all_versions = True


def _schedule(record: TenantRecord, at: float) -> None:
    for version in record.retired_versions:
        record.versions[version].check_at = record.versions[version].check_at or at


def _settle(record: TenantRecord, version: str, check_at: float, is_used: bool) -> bool:
    """Returns whether the version is to be kept."""
    if (stored := record.versions.get(version)) is None or stored.check_at != check_at:
        return stored is not None
    if is_used:
        stored.check_at = time.time() + _RECHECK_SECONDS
    else:
        del record.versions[version]
    return is_used
