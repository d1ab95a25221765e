"""What each button is about. Its 64 bytes hold only a token, and the database holds the rest."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from leopold_driver.database import Tables
from leopold_driver.driver.journal.folder import state_root
from leopold_driver.leo.config import Config

DRIVE_PREFIX = "d:"
_KEEP_SECONDS = 30 * 86400

_TABLES = Tables(
    "drives",
    [
        [
            """CREATE TABLE drive_subjects (
                token TEXT PRIMARY KEY, subject TEXT NOT NULL, stored REAL NOT NULL, message INTEGER)""",
            "CREATE TABLE drive_homes (path TEXT PRIMARY KEY)",
        ]
    ],
)


@dataclass(frozen=True)
class Subject:
    """One asking of an item's question or, with no key, one drive."""

    # The drive's XDG_STATE_HOME, which the chat's process may not share.
    state_home: str
    plan: str
    # That of its record in the journal, which tells it from a later one.
    time: float
    key: str | None = None
    options: tuple[str, ...] = ()


def own_state_home() -> str:
    return str(state_root().parent)


def root_in(state_home: str) -> Path:
    return Path(state_home, state_root().name)


def remember(config: Config, subject: Subject) -> str:
    """Its token, which is the same each time."""
    stored, now = json.dumps(asdict(subject)), time.time()
    token = hashlib.sha256(stored.encode()).hexdigest()[:24]
    with _TABLES.transaction(config.database) as db:
        db.execute("DELETE FROM drive_subjects WHERE stored < ?", (now - _KEEP_SECONDS,))
        db.execute("INSERT OR IGNORE INTO drive_subjects VALUES (?, ?, ?, NULL)", (token, stored, now))
    return token


def note_asked(config: Config, token: str, outbox_entry: int) -> None:
    with _TABLES.transaction(config.database) as db:
        db.execute("UPDATE drive_subjects SET message = ? WHERE token = ?", (outbox_entry, token))


def find(config: Config, token: str) -> Subject | None:
    return _one(config, "SELECT subject FROM drive_subjects WHERE token = ?", token)


def asked_in(config: Config, outbox_entry: int) -> Subject | None:
    return _one(config, "SELECT subject FROM drive_subjects WHERE message = ?", outbox_entry)


def note_state_home(config: Config) -> None:
    with _TABLES.transaction(config.database) as db:
        db.execute("INSERT OR IGNORE INTO drive_homes VALUES (?)", (own_state_home(),))


def state_homes(config: Config) -> list[str]:
    """This process's own, and that of each drive that has sent news."""
    with _TABLES.transaction(config.database) as db:
        noted = [row["path"] for row in db.execute("SELECT path FROM drive_homes")]
    return [home for home in dict.fromkeys((own_state_home(), *noted)) if root_in(home).is_dir()]


def _one(config: Config, query: str, value: object) -> Subject | None:
    with _TABLES.transaction(config.database) as db:
        row = db.execute(query, (value,)).fetchone()
    if row is None:
        return None
    fields = json.loads(row["subject"])
    return Subject(**fields | {"options": tuple(fields["options"])})
