"""Format 3 counts what each tenant stores."""

from ...protocol.weight import weight_of
from .stored_session import StoredSession

SQL = """
CREATE TABLE IF NOT EXISTS sizes (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, part TEXT NOT NULL,
    tenant TEXT NOT NULL, size INTEGER NOT NULL, PRIMARY KEY (session, part)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS usage (
    tenant TEXT NOT NULL, part TEXT NOT NULL, size INTEGER NOT NULL, PRIMARY KEY (tenant, part)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS size_added AFTER INSERT ON sizes BEGIN
    INSERT INTO usage VALUES (new.tenant, new.part, new.size)
    ON CONFLICT (tenant, part) DO UPDATE SET size = size + new.size;
END;
CREATE TRIGGER IF NOT EXISTS size_removed AFTER DELETE ON sizes BEGIN
    UPDATE usage SET size = size - old.size WHERE tenant = old.tenant AND part = old.part;
END;
CREATE TRIGGER IF NOT EXISTS audit_added AFTER INSERT ON audit BEGIN
    INSERT INTO usage VALUES (new.tenant, 'audit', length(new.entry))
    ON CONFLICT (tenant, part) DO UPDATE SET size = size + length(new.entry);
END;
"""


def upgrade(stored: StoredSession) -> None:
    if "journal" not in stored.snapshot:
        stored.snapshot["journal"] = {"sent": {"earlier": weight_of(stored.snapshot)}}
