"""The history's tables in leo.db."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection, Row

import msgspec

from leopold_driver.database import Tables
from leopold_driver.leo.memory.authors import Marks, Writer

MOST_EDITS = 5000
MOST_BYTES = 32 << 20
TABLES = Tables(
    "memory",
    [
        [
            "CREATE TABLE memory_folders (path BLOB PRIMARY KEY)",
            "CREATE TABLE memory_files (path BLOB PRIMARY KEY, content BLOB, target BLOB, marks BLOB)",
            "CREATE TABLE memory_writers (lock TEXT PRIMARY KEY, writer BLOB)",
            "CREATE TABLE memory_changes (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, author TEXT)",
            # `content`, `target` and `marks` are the file before the edit. `undoes` is a change's id.
            "CREATE TABLE memory_edits (change INTEGER, path BLOB, bytes INTEGER, undoes INTEGER,"
            " target BLOB, marks BLOB, content BLOB, after BLOB, PRIMARY KEY (change, path))",
        ]
    ],
)


@dataclass(frozen=True)
class Version:
    content: bytes | None
    target: Path
    """Where the file's name led."""

    marks: Marks = field(default_factory=dict)


@dataclass(frozen=True)
class Edit:
    path: Path
    before: Version
    after: bytes | None
    undoes: int | None = None


@dataclass(frozen=True)
class Change:
    """All that was found changed at one time."""

    id: int
    time: float
    author: str
    edits: list[Edit]


def versions(db: Connection) -> dict[Path, Version]:
    """Each file as it was last seen."""
    return {_path(row["path"]): _version(row) for row in db.execute("SELECT * FROM memory_files")}


def version_of(db: Connection, path: Path) -> Version | None:
    row = db.execute("SELECT * FROM memory_files WHERE path = ?", (bytes(path),)).fetchone()
    return _version(row) if row else None


def save_version(db: Connection, path: Path, version: Version) -> None:
    values = (bytes(path), version.content, bytes(version.target), _packed(version.marks))
    db.execute("REPLACE INTO memory_files VALUES (?, ?, ?, ?)", values)


def drop_version(db: Connection, path: Path) -> None:
    db.execute("DELETE FROM memory_files WHERE path = ?", (bytes(path),))


def folders(db: Connection) -> set[Path]:
    return {_path(row["path"]) for row in db.execute("SELECT path FROM memory_folders")}


def add_folder(db: Connection, path: Path) -> None:
    db.execute("INSERT INTO memory_folders VALUES (?)", (bytes(path),))


def writers(db: Connection) -> dict[str, Writer]:
    """Those that began and have not been seen to end, by the name of the lock that each holds."""
    rows = db.execute("SELECT * FROM memory_writers ORDER BY rowid")
    return {row["lock"]: msgspec.json.decode(row["writer"], type=Writer) for row in rows}


def add_writer(db: Connection, lock: str, writer: Writer) -> None:
    db.execute("INSERT INTO memory_writers VALUES (?, ?)", (lock, msgspec.json.encode(writer)))


def drop_writer(db: Connection, lock: str) -> None:
    db.execute("DELETE FROM memory_writers WHERE lock = ?", (lock,))


def add_change(db: Connection, author: str, edits: list[Edit]) -> Change:
    now = time.time()
    number = db.execute("INSERT INTO memory_changes (time, author) VALUES (?, ?)", (now, author)).lastrowid
    assert number is not None
    for edit in edits:
        save_edit(db, number, edit)
    prune(db)
    return Change(number, now, author, edits)


def save_edit(db: Connection, change: int, edit: Edit) -> None:
    before, marks = edit.before, _packed(edit.before.marks)
    size = len(before.content or b"") + len(edit.after or b"") + len(marks)
    db.execute(
        "REPLACE INTO memory_edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            change,
            bytes(edit.path),
            size,
            edit.undoes,
            bytes(before.target),
            marks,
            before.content,
            edit.after,
        ),
    )


def drop_edit(db: Connection, change: int, path: Path) -> None:
    db.execute("DELETE FROM memory_edits WHERE change = ? AND path = ?", (change, bytes(path)))


def changes(db: Connection) -> list[Change]:
    """The newest first."""
    found = {
        row["id"]: Change(row["id"], row["time"], row["author"], [])
        for row in db.execute("SELECT * FROM memory_changes ORDER BY id DESC")
    }
    for row in db.execute("SELECT * FROM memory_edits ORDER BY change, path"):
        found[row["change"]].edits.append(
            Edit(_path(row["path"]), _version(row), row["after"], row["undoes"])
        )
    return list(found.values())


def prune(db: Connection) -> None:
    """The file with the most history loses its oldest, so a busy one cannot push out a quiet one's."""
    while True:
        count, size = db.execute("SELECT count(*), total(bytes) FROM memory_edits").fetchone()
        if count <= MOST_EDITS and size <= MOST_BYTES:
            break
        measure = "total(bytes)" if size > MOST_BYTES else "count(*)"
        db.execute(
            "DELETE FROM memory_edits WHERE (change, path) = (SELECT min(change), path FROM memory_edits"
            f" GROUP BY path ORDER BY {measure} DESC, min(change) LIMIT 1)"
        )
    db.execute("DELETE FROM memory_changes WHERE id NOT IN (SELECT change FROM memory_edits)")


def _packed(marks: Marks) -> bytes:
    """By writers, whose rights are much longer than a line."""
    groups: dict[tuple[Writer, ...], list[str]] = {}
    for line, marked in marks.items():
        groups.setdefault(tuple(marked), []).append(line)
    return msgspec.json.encode(list(groups.items()))


def _version(row: Row) -> Version:
    groups = msgspec.json.decode(row["marks"], type=list[tuple[list[Writer], list[str]]])
    marks = {line: marked for marked, lines in groups for line in lines}
    return Version(row["content"], _path(row["target"]), marks)


def _path(stored: bytes) -> Path:
    return Path(os.fsdecode(stored))
