"""SQLite, with a version for each part of the product that keeps tables in it."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.errors import LeopoldError, cause_of

_BUSY_SECONDS = 30
_CORRUPT = (
    "It is corrupt: put a backup in its place, or move it aside, and a new one is made. That loses the "
    "conversations, unsent messages and past runs and spending, but no task, reminder or memory."
)
_NO_FTS5 = (
    "This Python's SQLite was built without full-text search. Install Leo with another Python, such as "
    "uv's own (`uv tool install --managed-python`) or python.org's."
)


class DatabaseError(LeopoldError):
    """The database could not be used, and the transaction changed nothing."""


class DatabaseUnavailableError(DatabaseError):
    """It is locked, or cannot be written just now. The same transaction may work later."""


class DatabaseCorruptError(DatabaseError):
    """Trying again is no use until the owner has replaced the file."""


@dataclass(frozen=True)
class Tables:
    """A part's version is how many of its steps have run, so a released step is never changed."""

    part: str
    steps: Sequence[Sequence[str | Callable[[sqlite3.Connection], None]]]
    """Each is SQL statements, and functions for what SQL cannot do."""

    @contextmanager
    def transaction(self, path: Path) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one writer at a time across processes. Never wait for anything inside it."""
        with _connected(path) as connection:
            connection.execute("BEGIN IMMEDIATE")
            self._migrate(connection, path)
            yield connection

    @contextmanager
    def reading(self, path: Path) -> Iterator[sqlite3.Connection]:
        """Without the write lock, unless a step is due. A writer's commit still waits for each query."""
        with _connected(path) as connection:
            if self._version(connection) != len(self.steps):
                connection.execute("BEGIN IMMEDIATE")
                self._migrate(connection, path)
                connection.commit()
            yield connection

    def _version(self, connection: sqlite3.Connection) -> int:
        connection.execute("CREATE TABLE IF NOT EXISTS versions (part TEXT PRIMARY KEY, version INTEGER)")
        row = connection.execute("SELECT version FROM versions WHERE part = ?", (self.part,)).fetchone()
        return row["version"] if row else 0

    def _migrate(self, connection: sqlite3.Connection, path: Path) -> None:
        version = self._version(connection)
        if version > len(self.steps):
            raise DatabaseError(f"{path}: a newer release wrote this database; upgrade to open it")
        if version == len(self.steps):
            return
        for step in self.steps[version:]:
            for statement in step:
                if isinstance(statement, str):
                    connection.execute(statement)
                else:
                    statement(connection)
        connection.execute("REPLACE INTO versions VALUES (?, ?)", (self.part, len(self.steps)))


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchall())


def vacuum(path: Path) -> None:
    """Write the file anew, so that nothing which was deleted is left in its free space."""
    with _connected(path) as connection:
        connection.execute("VACUUM")


def check_whole(path: Path) -> None:
    """Read every page, and raise `DatabaseCorruptError` if one is damaged. Any other fault proves nothing."""
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=0)) as connection:
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        fault = _with_remedy(path, error)
        if isinstance(fault, DatabaseCorruptError):
            raise fault from error
        return
    if finding != "ok":
        raise DatabaseCorruptError(f"{path}: the database failed its check. {_CORRUPT}")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    _create(path)
    try:
        with closing(sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)) as connection, connection:
            connection.row_factory = sqlite3.Row
            # Only macOS needs it, where a plain sync leaves a commit in the drive's cache.
            connection.execute("PRAGMA fullfsync = ON")
            yield connection
    except sqlite3.Error as error:
        raise _with_remedy(path, error) from error


def _create(path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of the file would drop the locks that SQLite holds in other threads.
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        message = f"{path}: the database could not be made: {cause_of(error)}"
        raise DatabaseUnavailableError(message) from error


def _with_remedy(path: Path, error: sqlite3.Error) -> DatabaseError:
    fault = f"{path}: the database could not be used: {error}."
    if "no such module: fts5" in str(error):
        return DatabaseError(f"{fault} {_NO_FTS5}")
    # The low byte is the kind of fault. An error of the Python module's own has no code.
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return DatabaseCorruptError(f"{fault} {_CORRUPT}")
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return DatabaseUnavailableError(f"{fault} Close the other program that has it open.")
        case sqlite3.SQLITE_FULL:
            return DatabaseUnavailableError(f"{fault} Free some space on the disk.")
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return DatabaseUnavailableError(
                f"{fault} Check that the disk has space, and that you may write to the file and its folder."
            )
    return DatabaseError(fault)
