"""Who runs what: a due time is claimed in SQLite before anything is started.

A bookmark says how far a task's schedule has been dealt with. The claims alone make a run happen once, so
a bookmark may follow the clock backwards, and a clock that was wrongly ahead silences nothing.
A skip is one due time that the owner has asked to be left out.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from leopold_driver.database import Tables
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.schedule.due import has_ended, is_due_at, last_due
from leopold_driver.text import duration

# Cron calls once a minute, and not on the dot, so this much is on time even with `catch_up: 0`.
_ON_TIME = 120.0
KEPT = 2000

TABLES = Tables(
    "schedule",
    [
        [
            "CREATE TABLE bookmarks (task TEXT PRIMARY KEY, timing TEXT NOT NULL, through REAL NOT NULL)",
            """CREATE TABLE claims (
                id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, due REAL NOT NULL,
                settled INTEGER NOT NULL DEFAULT 0, UNIQUE (task, due))""",
            "CREATE INDEX unsettled_claims ON claims (id) WHERE NOT settled",
        ],
        ["CREATE TABLE skips (task TEXT NOT NULL, due REAL NOT NULL, PRIMARY KEY (task, due))"],
    ],
)


@dataclass(frozen=True)
class Claim:
    id: int
    task: str
    due: float


@dataclass(frozen=True)
class Miss:
    task: str
    due: float
    why: str


def forget_stopped(db: sqlite3.Connection, config: Config) -> None:
    """A task that comes back starts afresh. A broken one keeps its place, to catch up once it is mended."""
    for (name,) in db.execute("SELECT task FROM bookmarks").fetchall():
        task = config.tasks.get(name)
        if name not in config.broken and not (task and task.enabled and task.schedule):
            db.execute("DELETE FROM bookmarks WHERE task = ?", (name,))


def claim_due(db: sqlite3.Connection, task: Task, now: float) -> Claim | Miss | None:
    if task.at is not None and has_ended(task, now):
        return None
    due = _advance(db, task, now) if task.schedule else task.at
    if due is None or due > now or claimed(db, task.name, due):
        return None
    if task.schedule and now - due > max(task.catch_up, _ON_TIME):
        why = f"noticed {duration(now - due)} late, and catch_up is {duration(task.catch_up)}"
        return Miss(task.name, due, why)
    number = db.execute("INSERT INTO claims (task, due) VALUES (?, ?)", (task.name, due)).lastrowid
    assert number is not None
    db.execute(
        """DELETE FROM claims WHERE task = :task AND settled
           AND id <= (SELECT id FROM claims WHERE task = :task ORDER BY id DESC LIMIT 1 OFFSET :kept)""",
        {"task": task.name, "kept": KEPT},
    )
    return Claim(number, task.name, due)


def claimed(db: sqlite3.Connection, name: str, due: float) -> bool:
    return db.execute("SELECT 1 FROM claims WHERE task = ? AND due = ?", (name, due)).fetchone() is not None


def last_claimed(db: sqlite3.Connection, name: str) -> float | None:
    latest: float | None = db.execute("SELECT MAX(due) FROM claims WHERE task = ?", (name,)).fetchone()[0]
    return latest


def start_from(db: sqlite3.Connection, task: Task, now: float) -> None:
    """No due time up to `now` is made up for, not even one in this very minute."""
    db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", (task.name, _timing(task), now))


def skips_ahead(config: Config, task: Task, now: float) -> tuple[float, ...]:
    """In order, and without those that an edit to its schedule has left with nothing to skip."""
    if not config.database.exists():
        return ()
    with TABLES.transaction(config.database) as db:
        rows = db.execute("SELECT due FROM skips WHERE task = ? AND due > ? ORDER BY due", (task.name, now))
        return tuple(due for (due,) in rows if is_due_at(task, due))


def set_skips(db: sqlite3.Connection, name: str, dues: Iterable[float], now: float) -> None:
    db.execute("DELETE FROM skips WHERE task = ? AND due > ?", (name, now))
    db.executemany("REPLACE INTO skips VALUES (?, ?)", [(name, due) for due in dues])


def take_passed_skips(db: sqlite3.Connection, config: Config, now: float) -> list[tuple[str, float]]:
    """Claim each skip whose time has come, so that no tick starts it. Gives the runs that were left out."""
    left_out = []
    for name, due in db.execute("SELECT task, due FROM skips ORDER BY due").fetchall():
        task = config.tasks.get(name)
        is_gone = task is None and name not in config.broken
        if is_gone or due <= now:
            db.execute("DELETE FROM skips WHERE task = ? AND due = ?", (name, due))
        if is_gone or due > now or (task and not is_due_at(task, due)):
            continue
        claim = db.execute("INSERT OR IGNORE INTO claims (task, due, settled) VALUES (?, ?, 1)", (name, due))
        if claim.rowcount and task and task.enabled:
            left_out.append((name, due))
    return left_out


def unsettled(db: sqlite3.Connection) -> list[Claim]:
    return [Claim(*row) for row in db.execute("SELECT id, task, due FROM claims WHERE NOT settled")]


def settle(config: Config, claim: Claim) -> None:
    """Note that the history tells what came of the claim."""
    with TABLES.transaction(config.database) as db:
        db.execute("UPDATE claims SET settled = 1 WHERE id = ?", (claim.id,))


def _advance(db: sqlite3.Connection, task: Task, now: float) -> float | None:
    """Move the task's bookmark up to `now`, and give the last due time that it passed."""
    timing = _timing(task)
    row = db.execute("SELECT timing, through FROM bookmarks WHERE task = ?", (task.name,)).fetchone()
    known = row is not None and row["timing"] == timing and row["through"] <= now
    through = row["through"] if known else now // 60 * 60 - 1
    due = last_due(task, through, now)
    if due is not None or not known:
        db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", (task.name, timing, due or through))
    return due


def _timing(task: Task) -> str:
    """With `until`, or a task that is given longer would make up for the time when it had ended."""
    if task.until is None:
        return f"{task.schedule} {task.timezone}"
    return f"{task.schedule} {task.timezone} {task.until}"
