"""Opens the data directory: its secret key, its store, and the tenants in that."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from .exceptions import SetupError
from .scheduler import Scheduler
from .settings import Settings
from .stores.base import Store
from .stores.cipher import Cipher, derive_key
from .stores.sql import SqliteStore
from .tenants.repository import TenantRepository

DATABASE = "a2ui.sqlite3"

_KEY_CHECK = "secret-key-check"


class Storage:
    def __init__(self, settings: Settings) -> None:
        self.secret_key = _secret_key(settings)
        self.store = _store(settings)
        self.cipher = Cipher(self.secret_key)
        self.scheduler = Scheduler()
        self.tenants = TenantRepository(self.store, self.cipher, self.scheduler)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            await self.store.open()
            mark = derive_key(self.secret_key, _KEY_CHECK)
            if await self.store.read_record(_KEY_CHECK) is None:
                await self.store.swap_record(_KEY_CHECK, None, mark)
            if await self.store.read_record(_KEY_CHECK) != mark:
                raise SetupError(
                    "The stored data was encrypted with another secret key. Restore secret.key, or "
                    "give every server on this store the same A2UI_SECRET_KEY."
                )
            yield
        finally:
            await self.store.close()


def _store(settings: Settings) -> Store:
    if settings.store is None:
        return SqliteStore(_data_dir(settings) / DATABASE)
    try:
        from .stores.redis import RedisStore
    except ImportError as error:
        raise SetupError("A Redis store needs the extra a2ui-htmx[redis] installed.") from error
    return RedisStore(settings.store.get_secret_value())


def _data_dir(settings: Settings) -> Path:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.data_dir


def _secret_key(settings: Settings) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = _data_dir(settings) / "secret.key"
    # Written aside and then linked, so that no process ever reads half a key.
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as new, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=new, flush=True)
        path.hardlink_to(Path(new.name))
    return path.read_text().strip()
