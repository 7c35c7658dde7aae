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
    """Schedule a check of each newly retired version, and delete those due that are unused."""
    versions, now = repository.versions, time.time()
    record = (await repository.get(name, fresh=True)).record
    unscheduled = any(record.versions[one].check_at is None for one in record.retired_versions)
    if unscheduled or not record.lists_all_versions:
        unlisted = [] if record.lists_all_versions else await versions.stored(name)
        sizes = {one: len(await versions.read(name, one) or b"") for one in unlisted}
        await repository.change(name, partial(_schedule, sizes=sizes, at=now + GRACE_SECONDS))
    due = {
        one: at
        for one in record.retired_versions
        if (at := record.versions[one].check_at) is not None and at <= now
    }
    if not due:
        return
    unused = await versions.unused(name, set(due))
    for version, check_at in due.items():
        is_used = version not in unused
        encrypted = None if is_used else await versions.remove(name, version)
        edit = partial(_record_check, version=version, check_at=check_at, is_used=is_used)
        if await repository.change(name, edit) and encrypted:
            await versions.write(name, version, encrypted)  # It was uploaded again meanwhile.


def _schedule(record: TenantRecord, sizes: dict[str, int], at: float) -> None:
    """Schedule a first check of each retired version. `sizes` has those that format 1 stored."""
    record.versions = {one: StoredVersion(size) for one, size in sizes.items()} | record.versions
    record.lists_all_versions = True
    for version in record.retired_versions:
        record.versions[version].check_at = record.versions[version].check_at or at


def _record_check(record: TenantRecord, version: str, check_at: float, is_used: bool) -> bool:
    """Forget an unused version, or schedule its next check. Returns whether it is to be kept."""
    if (stored := record.versions.get(version)) is None or stored.check_at != check_at:
        return stored is not None
    if is_used:
        stored.check_at = time.time() + _RECHECK_SECONDS
    else:
        del record.versions[version]
    return is_used
