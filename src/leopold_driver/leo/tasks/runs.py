"""What became of each run of a task."""

import json
import math
import os
import sqlite3
import time
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from leopold_driver.database import Tables
from leopold_driver.leo.config.values import Config

QUIET_PRECHECK = "Its precheck printed nothing, so there was nothing to do."

_FIRST_PAUSE = 10 * 60.0
_LONGEST_PAUSE = 6 * 3600.0

_TABLES = Tables(
    "runs",
    [
        [
            """CREATE TABLE runs (
                id INTEGER PRIMARY KEY, task TEXT NOT NULL, outcome TEXT NOT NULL, started REAL NOT NULL,
                ended REAL, due REAL, detail TEXT NOT NULL DEFAULT '', cost_usd REAL NOT NULL DEFAULT 0,
                tries INTEGER NOT NULL DEFAULT 0, message INTEGER, notified INTEGER NOT NULL DEFAULT 0,
                pid INTEGER
            )""",
            "CREATE INDEX runs_by_task ON runs (task, id)",
        ]
    ],
)


class Ending(StrEnum):
    RUNNING = "running"
    REPORTED = "reported"
    SILENT = "silent"
    EMPTY = "empty"  # Its checklist was, or what its precheck printed, so no model was called.
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    BUSY = "busy"  # An earlier run was still going.
    MISSED = "missed"
    SKIPPED = "skipped"  # The owner asked for this one to be left out.
    BLIND = "blind"  # It could not see one of its sources, so its silence means nothing.
    HELD = "held"  # By the budget or the subscription's limit.


@dataclass(frozen=True)
class Run:
    id: int
    task: str
    outcome: str
    started: float
    ended: float | None
    due: float | None
    detail: str
    cost_usd: float
    tries: int
    # Its report's id in the outbox.
    message: int | None
    # Whether the owner was told of its failure.
    notified: bool
    pid: int | None

    @property
    def was_stopped(self) -> bool:
        """Whether it was held after some of its work was done."""
        return self.outcome == Ending.HELD and self.cost_usd > 0


def begin(config: Config, task_name: str, due: float | None) -> int:
    """The caller holds the task's lock, so any run that still says it is running was killed."""
    with _TABLES.transaction(config.database) as database:
        database.execute(
            "UPDATE runs SET outcome = ? WHERE task = ? AND outcome = ?",
            (Ending.INTERRUPTED, task_name, Ending.RUNNING),
        )
        row = database.execute(
            "INSERT INTO runs (task, outcome, started, due, pid) VALUES (?, ?, ?, ?, ?)",
            (task_name, Ending.RUNNING, time.time(), due, os.getpid()),
        )
        return row.lastrowid or 0


def note_spend(config: Config, run: int, cost_usd: float, tries: int) -> None:
    with _TABLES.transaction(config.database) as database:
        database.execute("UPDATE runs SET cost_usd = ?, tries = ? WHERE id = ?", (cost_usd, tries, run))


def note_notified(config: Config, run: int) -> None:
    with _TABLES.transaction(config.database) as database:
        database.execute("UPDATE runs SET notified = 1 WHERE id = ?", (run,))


def finish(config: Config, run: int, outcome: Ending, detail: str = "", message: int | None = None) -> None:
    with _TABLES.transaction(config.database) as database:
        database.execute(
            "UPDATE runs SET outcome = ?, ended = ?, detail = ?, message = ? WHERE id = ?",
            (outcome, time.time(), detail, message, run),
        )


def record_missed(config: Config, task_name: str, due: float, why: str) -> None:
    record_unstarted(config, task_name, Ending.MISSED, due, why)


def record_unstarted(config: Config, task_name: str, outcome: Ending, due: float | None, why: str) -> None:
    now = time.time()
    with _TABLES.transaction(config.database) as database:
        database.execute(
            "INSERT INTO runs (task, outcome, started, ended, due, detail) VALUES (?, ?, ?, ?, ?, ?)",
            (task_name, outcome, now, now, due, why),
        )


def recent(config: Config, task_name: str | None = None, limit: int = 20) -> list[Run]:
    """The newest first."""
    if not config.database.exists():
        return []
    with _TABLES.transaction(config.database) as database:
        rows = database.execute(
            "SELECT * FROM runs WHERE :task IS NULL OR task = :task ORDER BY id DESC LIMIT :limit",
            {"task": task_name, "limit": limit},
        )
        return [Run(**row) for row in rows]


def failures_in_a_row(config: Config, task_name: str) -> list[Run]:
    """The failed runs since the last one that worked, the newest first."""
    with _TABLES.transaction(config.database) as database:
        rows = database.execute(
            "SELECT * FROM runs WHERE task = ? AND outcome IN (?, ?, ?, ?, ?) ORDER BY id DESC",
            (task_name, Ending.FAILED, Ending.REPORTED, Ending.SILENT, Ending.EMPTY, Ending.BLIND),
        )
        return [Run(**row) for row in takewhile(_has_failed, rows)]


def blind_before(config: Config, task_name: str, run: float = math.inf) -> list[Run]:
    """The blind runs since the last that could see, the newest first. A quiet precheck shows neither."""
    with _TABLES.transaction(config.database) as database:
        rows = database.execute(
            "SELECT * FROM runs WHERE task = ? AND id < ? AND outcome IN (?, ?, ?, ?) AND detail != ?"
            " ORDER BY id DESC",
            (task_name, run, Ending.BLIND, Ending.REPORTED, Ending.SILENT, Ending.EMPTY, QUIET_PRECHECK),
        )
        return [Run(**row) for row in takewhile(lambda row: row["outcome"] == Ending.BLIND, rows)]


def for_due(config: Config, task_name: str, due: float | None) -> list[Run]:
    """The runs for one due time, the newest first. There are several only if it was held."""
    with _TABLES.transaction(config.database) as database:
        query = "SELECT * FROM runs WHERE task = ? AND due = ? ORDER BY id DESC"
        return [Run(**row) for row in database.execute(query, (task_name, due))]


def held_for(config: Config, task_name: str, due: float) -> Run | None:
    """The last run for that due time, if it was held."""
    found = for_due(config, task_name, due)
    if found and found[0].outcome == Ending.HELD:
        return found[0]
    return None


def last_success(config: Config, task_name: str) -> int:
    """The id of the last run that worked, or 0."""
    with _TABLES.transaction(config.database) as database:
        (number,) = database.execute(
            "SELECT MAX(id) FROM runs WHERE task = ? AND outcome IN (?, ?, ?)",
            (task_name, Ending.REPORTED, Ending.SILENT, Ending.EMPTY),
        ).fetchone()
        return number or 0


def told_before(config: Config, run: Run) -> bool:
    """Whether the owner has heard of a refused report since the last one before this run that arrived."""
    with _TABLES.transaction(config.database) as database:
        rows = database.execute(
            "SELECT * FROM runs WHERE task = ? AND id < ? AND outcome IN (?, ?) ORDER BY id DESC",
            (run.task, run.id, Ending.FAILED, Ending.REPORTED),
        )
        return any(row["notified"] and row["message"] for row in takewhile(_has_failed, rows))


def _has_failed(row: sqlite3.Row) -> bool:
    return bool(row["outcome"] == Ending.FAILED)


def reported_in(config: Config, messages: list[int]) -> list[Run]:
    """The runs that count as reported by one of these messages."""
    if not messages:
        return []
    with _TABLES.transaction(config.database) as database:
        rows = database.execute(
            "SELECT * FROM runs WHERE outcome IN (?, ?) AND message IN (SELECT value FROM json_each(?))"
            " ORDER BY id",
            (Ending.REPORTED, Ending.BLIND, json.dumps(messages)),
        )
        return [Run(**row) for row in rows]


def pause_after(failures: int) -> float:
    """One failure may be chance, and costs the task no scheduled run."""
    return 0.0 if failures < 2 else min(_FIRST_PAUSE * 2.0 ** min(failures - 2, 16), _LONGEST_PAUSE)


def backing_off(config: Config, task_name: str, now: float) -> bool:
    """Whether a scheduled run should be left out, because the last ones failed."""
    failures = failures_in_a_row(config, task_name)
    pause = pause_after(len(failures))
    return pause > 0 and now < (failures[0].ended or 0) + pause
