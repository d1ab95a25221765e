"""Each amount that was spent, with its time and its source."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from leopold_driver.database import Tables
from leopold_driver.leo.config.values import Config

_RUNS_COPIED = "runs copied"

_TABLES = Tables(
    "spending",
    [
        [
            "CREATE TABLE spending (time REAL NOT NULL, source TEXT NOT NULL, usd REAL NOT NULL)",
            "CREATE INDEX spending_by_time ON spending (time, usd)",
            # What is done only once. The outbox forgets its keys in less than a month.
            "CREATE TABLE spending_done (key TEXT PRIMARY KEY)",
        ]
    ],
)


@dataclass(frozen=True)
class Charge:
    time: float
    source: str
    usd: float


def add(config: Config, charge: Charge) -> None:
    with _opened(config) as db:
        db.execute("INSERT INTO spending VALUES (?, ?, ?)", (charge.time, charge.source, charge.usd))


def total(config: Config, start: float, end: float) -> float:
    if not config.database.exists():
        return 0.0
    with _opened(config) as db:
        query = "SELECT TOTAL(usd) FROM spending WHERE time >= ? AND time < ?"
        # Or ten charges of ten cents would fall short of a dollar.
        return round(float(db.execute(query, (start, end)).fetchone()[0]), 6)


def charges(config: Config, start: float, end: float) -> list[Charge]:
    if not config.database.exists():
        return []
    with _opened(config) as db:
        rows = db.execute("SELECT * FROM spending WHERE time >= ? AND time < ?", (start, end))
        return [Charge(**row) for row in rows]


def is_done(config: Config, key: str) -> bool:
    with _opened(config) as db:
        return db.execute("SELECT 1 FROM spending_done WHERE key = ?", (key,)).fetchone() is not None


def mark_done(config: Config, key: str) -> None:
    with _opened(config) as db:
        _mark_done(db, key)


def _mark_done(db: sqlite3.Connection, key: str) -> bool:
    """Whether it was new."""
    return db.execute("INSERT OR IGNORE INTO spending_done VALUES (?)", (key,)).rowcount > 0


@contextmanager
def _opened(config: Config) -> Iterator[sqlite3.Connection]:
    with _TABLES.transaction(config.database) as db:
        if _mark_done(db, _RUNS_COPIED):
            _copy_runs(db)
        yield db


def _copy_runs(db: sqlite3.Connection) -> None:
    """What tasks spent before there was a ledger. A run of this process records its own."""
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchone():
        db.execute(
            "INSERT INTO spending SELECT started, task, cost_usd FROM runs"
            " WHERE cost_usd > 0 AND NOT (outcome = 'running' AND pid IS ?)",
            (os.getpid(),),
        )
