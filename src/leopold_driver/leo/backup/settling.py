"""Ending what the old Leo had under way in the database, since it may have finished that itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection

import msgspec

from leopold_driver.database import DatabaseError, DatabaseUnavailableError, check_whole, has_table
from leopold_driver.leo.backup import manifest
from leopold_driver.leo.backup.manifest import BadBackup
from leopold_driver.leo.backup.snapshot import AS_IT_IS
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.memory import store
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.tasks import runs
from leopold_driver.telegram import Outbox, Queued

_ENDINGS = {
    # A refused report would be sent to the owner's own chat instead.
    "outbox": "DELETE FROM outbox WHERE state != 'delivered'",
    "outbox_sent": "DELETE FROM outbox_sent WHERE id NOT IN (SELECT id FROM outbox)",
    "outbox_files": "DELETE FROM outbox_files",
    # Each keeps its key, by which it is known if Telegram gives it again.
    "chat_updates": "UPDATE chat_updates SET raw = NULL, reply = NULL",
    "chat_conversations": "UPDATE chat_conversations SET session_id = NULL, cost_usd = 0",
    "chat_set_aside": "DELETE FROM chat_set_aside",
    "chat_previews": "DELETE FROM chat_previews",
    "chat_offers": "DELETE FROM chat_offers",
    "drive_subjects": "DELETE FROM drive_subjects",
    "drive_homes": "DELETE FROM drive_homes",
    "kept_news": "DELETE FROM kept_news",
    "runs": "UPDATE runs SET pid = NULL, outcome = replace(outcome, 'running', 'interrupted')",
}
_PASSED = "its time had passed when Leo was restored"


@dataclass(frozen=True)
class Dropped:
    unsent: list[Queued]
    unanswered: int
    reminders: list[Task]


def settle(stage: Path, config: Config, now: float, move_history: Callable[[Connection], None]) -> Dropped:
    """It makes a database if the backup has none, for the reminders' sake."""
    staged = replace(config, state=(stage / manifest.DATABASE).parent)
    try:
        _check(staged.database)
        with store.TABLES.transaction(staged.database) as db:
            move_history(db)
        unsent = [each for each in Outbox(staged.database).undelivered() if each.state == "waiting"]
        unanswered = _end_work(staged.database)
        return Dropped(unsent, unanswered, _start_schedules(staged, now))
    except DatabaseUnavailableError:
        raise
    except (DatabaseError, msgspec.DecodeError, LookupError, TypeError, ValueError) as error:
        if "a newer release" in str(error):
            raise BadBackup("its database is for a newer Leo; upgrade leopold-driver") from error
        raise BadBackup("its database is damaged") from error


def _check(database: Path) -> None:
    check_whole(database)
    with AS_IT_IS.reading(database) as db:
        if db.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchall():
            raise BadBackup("its database has triggers or views, which Leo's has not")


def _end_work(database: Path) -> int:
    """Gives the number of updates that had no answer yet."""
    unanswered = 0
    with AS_IT_IS.transaction(database) as db:
        if has_table(db, "chat_updates"):
            (unanswered,) = db.execute("SELECT count(raw) FROM chat_updates").fetchone()
        if has_table(db, "runs") and has_table(db, "outbox"):
            # The history takes a report that the outbox no longer has for delivered.
            undelivered = "SELECT id FROM outbox WHERE state != 'delivered'"
            db.execute(f"UPDATE runs SET message = NULL WHERE message IN ({undelivered})")
        for table, statement in _ENDINGS.items():
            if has_table(db, table):
                db.execute(statement)
    return unanswered


def _start_schedules(config: Config, now: float) -> list[Task]:
    """Nothing that was due before `now` is made up for. Gives the one-off tasks that this leaves out."""
    passed = []
    with claims.TABLES.transaction(config.database) as db:
        under_way = {(claim.task, claim.due) for claim in claims.unsettled(db)}
        db.execute("UPDATE claims SET settled = 1")
        db.execute("UPDATE bookmarks SET through = ?", (now,))
        for task in config.tasks.values():
            if task.enabled and task.schedule:
                claims.start_from(db, task, now)
            elif task.enabled and task.at is not None and task.at <= now:
                values = (task.name, task.at)
                claim = db.execute(
                    "INSERT OR IGNORE INTO claims (task, due, settled) VALUES (?, ?, 1)", values
                )
                if claim.rowcount or values in under_way:
                    passed.append(task)
    for task in passed:
        if not runs.for_due(config, task.name, task.at):
            runs.record_unstarted(config, task.name, runs.Ending.MISSED, task.at, _PASSED)
    return passed
