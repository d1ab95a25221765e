"""SQLite, with a version for each part of the product that keeps tables in it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.errors import LeopoldError

_BUSY_SECONDS = 30


@dataclass(frozen=True)
class Tables:
    """A part's version is how many of its steps have run, so a released step is never changed."""

    part: str
    steps: Sequence[Sequence[str]]

    @contextmanager
    def transaction(self, path: Path) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one writer at a time across processes. Never wait for anything inside it."""
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of the file would drop the locks that SQLite holds in other threads.
        if not path.exists():
            path.touch(mode=0o600)
        try:
            with (
                closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as connection,
                connection,
            ):
                connection.row_factory = sqlite3.Row
                # Only macOS needs it, where a plain sync leaves a commit in the drive's cache.
                connection.execute("PRAGMA fullfsync = ON")
                connection.execute("BEGIN IMMEDIATE")
                self._migrate(connection, path)
                yield connection
        except sqlite3.Error as error:
            raise LeopoldError(f"{path}: the database could not be used: {error}") from error

    def _migrate(self, connection: sqlite3.Connection, path: Path) -> None:
        connection.execute("CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, version INTEGER)")
        row = connection.execute("SELECT version FROM versions WHERE part = ?", (self.part,)).fetchone()
        version = row["version"] if row else 0
        if version > len(self.steps):
            raise LeopoldError(f"{path}: a newer release wrote this database; upgrade to open it")
        if version < len(self.steps):
            for step in self.steps[version:]:
                for statement in step:
                    connection.execute(statement)
            connection.execute("REPLACE INTO versions VALUES (?, ?)", (self.part, len(self.steps)))
