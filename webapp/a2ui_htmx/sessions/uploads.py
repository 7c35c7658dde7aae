"""Files that a viewer uploads. The data model gets a reference; the bytes stay in the store."""

import hashlib
import mimetypes
import re
from dataclasses import dataclass
from functools import partial

from ..protocol.values import Json
from ..surface.controls import Field
from ..surface.inputs import Upload
from .edits import find
from .repository import SessionRepository
from .state import Session

_LONGEST_NAME = 200


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content: bytes


class FileRefused(Exception):
    """A file is not accepted. The text is the key of the string that tells the viewer why."""


async def keep_file(
    repository: SessionRepository, session_id: str, digest: str, file: File
) -> Json:
    """Store a file for the field with that digest, and return its reference.

    Raises `FileRefused` and `QuotaReached`.
    """

    def admit(session: Session) -> tuple[Json, bytes, int]:
        reference, room = _reference(session, digest, file), session.config.limits.files_bytes
        return reference, repository.cipher.encrypt(file.content, session_id), room

    _, tenant = await repository.config_and_tenant(session_id)
    (await repository.quota.room_of(tenant)).require_for_files()
    reference, encrypted, room = await repository.show(session_id, admit)
    total = await repository.store.put_file(session_id, reference["fileId"], encrypted, room)
    if total is None:
        raise FileRefused("files_full")
    await repository.quota.record(tenant.name, session_id, "files", total - len(encrypted), total)
    return reference


async def read_file(repository: SessionRepository, session_id: str, file_id: str) -> bytes | None:
    config = await repository.config(session_id)
    with repository.memory.for_transfer(config.tenant, session_id) as reservation:
        if (encrypted := await repository.store.read_file(session_id, file_id)) is None:
            return None
        reservation.resize(2 * len(encrypted))
        decrypt = partial(repository.cipher.decrypt, encrypted, session_id)
        return await repository.scheduler.run(config.tenant, decrypt)


def largest_upload(session: Session) -> int:
    """The bytes of files that one post may hold: a file for each field on the page."""
    limits, trees = session.config.limits, session.view.trees.values()
    fields = (field for tree in trees for field in tree.draft_layer.fields_at([()]))
    count = sum(isinstance(field.input, Upload) for field in fields)
    return max(limits.file_bytes, min(count * limits.file_bytes, limits.files_bytes))


def _reference(session: Session, digest: str, file: File) -> Json:
    _, control = find(session, digest) or (None, None)
    if not (isinstance(control, Field) and isinstance(control.input, Upload)):
        raise FileRefused("stale")
    # Nothing in it may lead an agent that saves the file under this name to another folder.
    last_part = re.split(r"[/\\]", file.name)[-1]
    name = "".join(filter(str.isprintable, last_part))[-_LONGEST_NAME:].strip(". ") or "file"
    kind = mimetypes.guess_type(f"./{name}")[0] or "application/octet-stream"
    if not control.input.accepts(name, kind):
        raise FileRefused("file_of_wrong_type")
    if len(file.content) > control.input.most:
        raise FileRefused("file_too_large")
    # Keyed, so that the agent cannot name a file before it is sent; and the same in a retry.
    file_id = hashlib.blake2b(file.content, digest_size=16, key=session.salt).hexdigest()
    return {"fileId": file_id, "name": name, "type": kind, "size": len(file.content)}
