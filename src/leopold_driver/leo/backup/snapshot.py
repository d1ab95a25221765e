"""A copy of the database, taken while Leo may be using it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from leopold_driver.database import (
    DatabaseCorruptError,
    DatabaseError,
    Tables,
    check_whole,
    has_table,
    vacuum,
)
from leopold_driver.leo.archive import store, words
from leopold_driver.leo.backup.rewriting import Change, in_bytes
from leopold_driver.leo.config import Config

AS_IT_IS = Tables("backup", [])
"""Opens a database without adding to it."""

_TABLES = """SELECT name FROM sqlite_master WHERE type = 'table'
    AND name NOT GLOB 'archive_words*' AND name NOT GLOB 'sqlite_*'"""


def copy_database(config: Config, copy: Path, redact: Change | None) -> None:
    with AS_IT_IS.reading(config.database) as live, closing(sqlite3.connect(copy)) as target:
        # `backup` would wait for a lock for ever. A query gives up in time, and its lock is kept.
        live.execute("BEGIN")
        live.execute("SELECT count(*) FROM sqlite_master").fetchall()
        live.backup(target)
    try:
        check_whole(copy)
    except DatabaseCorruptError as error:
        raise DatabaseCorruptError(str(error).replace(str(copy), str(config.database))) from error
    # An earlier release's history is partly in Claude Code's transcripts, which stay behind.
    with suppress(DatabaseError), store.tables(config).transaction(copy):
        pass
    with AS_IT_IS.transaction(copy) as db:
        if has_table(db, "outbox_files"):
            db.execute("DELETE FROM outbox_files")
        if redact:
            _redact(db, redact)
    vacuum(copy)


def _redact(db: sqlite3.Connection, redact: Change) -> None:
    for (table,) in db.execute(_TABLES).fetchall():
        changes = []
        for row in db.execute(f'SELECT rowid, * FROM "{table}"'):
            for column, value in zip(row.keys(), row, strict=True):
                clean = _redacted(value, redact)
                if clean != value:
                    changes.append((column, clean, row[0]))
        for column, clean, number in changes:
            db.execute(f'UPDATE OR REPLACE "{table}" SET "{column}" = ? WHERE rowid = ?', (clean, number))
            if (table, column) == ("archive", "text"):
                indexed = words.indexed(str(clean))
                db.execute("UPDATE archive_words SET words = ? WHERE rowid = ?", (indexed, number))
    if has_table(db, "archive_words"):
        # Old words stay in the index until it is merged.
        db.execute("INSERT INTO archive_words (archive_words) VALUES ('optimize')")


def _redacted(value: object, redact: Change) -> object:
    if isinstance(value, bytes):
        return in_bytes(value, redact)
    if isinstance(value, str):
        return redact(value)
    return value
