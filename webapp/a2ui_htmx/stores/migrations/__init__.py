"""Brings what an earlier release stored up to today's format.

Each format that changed anything has a module here, with `SQL`, `upgrade` or both. `SQL` is run
once, when a database is opened. `upgrade` rewrites a session in memory whenever it is loaded, until
its next snapshot replaces the old one: so opening a large store takes no time, and writes nothing.
"""

from typing import Any

import msgspec

from ..base import FORMAT_VERSION
from . import format_1, format_3, format_4
from .stored_session import StoredSession

_SQL = {1: format_1.SQL, 3: format_3.SQL}
_UPGRADES = {3: format_3.upgrade, 4: format_4.upgrade}


class _Snapshot(msgspec.Struct):
    format: int = 1
    """Formats before 4 did not say which they are, so their upgrades must be safe to repeat."""


def sql_since(version: int) -> str:
    """The script that takes a database from that format to today's, in one transaction."""
    steps = "".join(sql for number, sql in _SQL.items() if number > version)
    return f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"


def upgrade_session(
    snapshot: bytes, journal: list[bytes], has_remote_agent: bool
) -> tuple[bytes, list[bytes]]:
    """A snapshot and journal in today's format. Later releases may have added to the journal."""
    version = msgspec.json.decode(snapshot, type=_Snapshot).format
    if version == FORMAT_VERSION:
        return snapshot, journal
    whole = msgspec.json.decode(snapshot)
    decoded = map(msgspec.json.decode, journal)
    entries: list[Any] = [one if one and isinstance(one[0], int) else [1, one] for one in decoded]
    for number, upgrade in _UPGRADES.items():
        if number > version:
            older = [changes for written_in, changes in entries if written_in < number]
            upgrade(StoredSession(whole, older, has_remote_agent))
    encode = msgspec.json.encode
    return encode(whole), [encode([FORMAT_VERSION, changes]) for _, changes in entries]
