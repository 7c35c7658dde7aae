"""Format 1: the first tables. Several workers may run a script at once, hence IF NOT EXISTS."""

SQL = """
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, revision INTEGER NOT NULL, changed REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sessions_by_tenant ON sessions (tenant);
CREATE TABLE IF NOT EXISTS snapshots (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL, snapshot BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS journal (
    position INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision INTEGER NOT NULL, entry BLOB NOT NULL, UNIQUE (session, revision)
);
CREATE TABLE IF NOT EXISTS endings (position INTEGER PRIMARY KEY, session TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id INTEGER NOT NULL, event BLOB NOT NULL, PRIMARY KEY (session, id)
);
CREATE TABLE IF NOT EXISTS files (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (session, id)
);
CREATE TABLE IF NOT EXISTS waiting (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    holder TEXT NOT NULL DEFAULT '', held_until REAL NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS audit (
    tenant TEXT NOT NULL, id INTEGER NOT NULL, session TEXT NOT NULL, entry BLOB NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX IF NOT EXISTS audit_by_session ON audit (session, id);
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB NOT NULL);
"""
