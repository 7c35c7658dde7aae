"""Opens the data directory: its secret key, its store, and the tenants in that."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from .settings import Settings, SetupError
from .stores.sealing import Sealer, derive_key
from .stores.sqlite import SqliteStore
from .tenants.directory import Directory

DATABASE = "a2ui.sqlite3"

_KEY_CHECK = "secret-key-check"


class Storage:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.secret_key = _secret_key(settings)
        self.store = SqliteStore(settings.data_dir / DATABASE)
        self.sealer = Sealer(self.secret_key)
        self.tenants = Directory(self.store, self.sealer)

    async def __aenter__(self) -> "Storage":
        mark = derive_key(self.secret_key, _KEY_CHECK)
        await self.store.swap_record(_KEY_CHECK, None, mark)
        if await self.store.read_record(_KEY_CHECK) != mark:
            await self.store.close()
            raise SetupError(
                "The stored data was encrypted with another secret key. "
                "Restore A2UI_SECRET_KEY or secret.key, or choose an empty data directory."
            )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.store.close()


def _secret_key(settings: Settings) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.data_dir / "secret.key"
    # Written aside and then linked, so that no process ever reads half a key.
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as new, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=new, flush=True)
        path.hardlink_to(Path(new.name))
    return path.read_text().strip()
