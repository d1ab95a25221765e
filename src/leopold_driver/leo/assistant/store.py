"""What the database keeps of each conversation."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from leopold_driver.database import DatabaseError, Tables
from leopold_driver.leo.config import Config
from leopold_driver.telegram import Address

# One series of steps, which also makes the tables of the Telegram chat's ledger.
TABLES = Tables(
    "chat",
    [
        [
            # `raw` is NULL once nothing is left to do. `reply` waits here until the outbox has it.
            """CREATE TABLE chat_updates (
                number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, time REAL NOT NULL,
                raw TEXT, tries INTEGER NOT NULL DEFAULT 0, reply TEXT
            )""",
            "CREATE INDEX chat_updates_by_time ON chat_updates (time)",
            """CREATE TABLE chat_conversations (
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, session_id TEXT, active REAL NOT NULL,
                news INTEGER NOT NULL, cost_usd REAL NOT NULL, PRIMARY KEY (chat_id, thread_id)
            )""",
            "CREATE TABLE chat_previews (chat_id TEXT NOT NULL, message_id INTEGER NOT NULL)",
        ],
        # Until this step, every conversation was given the owner's private context.
        ["ALTER TABLE chat_conversations ADD COLUMN is_private INTEGER NOT NULL DEFAULT 1"],
        [
            # A group's private conversation, while the group is not known to be private.
            """CREATE TABLE chat_set_aside (
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, session_id TEXT, active REAL NOT NULL,
                news INTEGER NOT NULL, cost_usd REAL NOT NULL, PRIMARY KEY (chat_id, thread_id)
            )""",
        ],
        [
            "ALTER TABLE chat_conversations ADD COLUMN is_saved INTEGER NOT NULL DEFAULT 0",
            "ALTER TABLE chat_conversations ADD COLUMN since REAL NOT NULL DEFAULT 0",
            "ALTER TABLE chat_conversations ADD COLUMN answer BLOB",
            "ALTER TABLE chat_set_aside ADD COLUMN since REAL NOT NULL DEFAULT 0",
        ],
    ],
)


@dataclass(frozen=True)
class Memory:
    session_id: str | None = None
    active: float = 0.0
    news: int = 0
    """The last entry of the outbox that the agent has been told of."""

    cost_usd: float = 0.0
    is_private: bool = True
    """Whether its last turn was given what only the owner may read."""

    is_saved: bool = False
    """Whether the agent has saved what matters since its last turn."""

    since: float = 0.0
    """Nothing that was said before this is handed on to a new conversation."""

    answer: bytes | None = None
    """On its way to the archive. It is stored in one step with the reply, so it is the one that was sent."""

    @property
    def has_unsaved(self) -> bool:
        return bool(self.session_id) and not self.is_saved

    def is_stale(self, config: Config) -> bool:
        return 0 < config.stale_resume_hours * 3600 < time.time() - self.active


@dataclass(frozen=True)
class Store:
    database: Path
    on_fault: Callable[[DatabaseError], None] | None = None
    """Told of each fault before it is raised, in the caller's thread."""

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with TABLES.transaction(self.database) as db:
                yield db
        except DatabaseError as error:
            if self.on_fault:
                self.on_fault(error)
            raise

    def memory(self, address: Address) -> Memory:
        with self._transaction() as db:
            row = db.execute(
                "SELECT session_id, active, news, cost_usd, is_private, is_saved, since, answer"
                " FROM chat_conversations WHERE chat_id = ? AND thread_id = ?",
                address.key,
            ).fetchone()
        if row is None:
            return Memory()
        return replace(Memory(*row), is_private=bool(row["is_private"]), is_saved=bool(row["is_saved"]))

    def remember(self, address: Address, memory: Memory) -> None:
        with self._transaction() as db:
            write_memory(db, address, memory)

    def set_aside(self, address: Address, memory: Memory) -> None:
        values = (
            *address.key,
            memory.session_id,
            memory.active,
            memory.news,
            memory.cost_usd,
            memory.since,
        )
        with self._transaction() as db:
            db.execute("REPLACE INTO chat_set_aside VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def kept_aside(self, address: Address) -> Memory | None:
        with self._transaction() as db:
            row = db.execute(
                "SELECT session_id, active, news, cost_usd, since FROM chat_set_aside"
                " WHERE chat_id = ? AND thread_id = ?",
                address.key,
            ).fetchone()
        return Memory(**row) if row else None

    def drop_aside(self, address: Address) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM chat_set_aside WHERE chat_id = ? AND thread_id = ?", address.key)


def write_memory(db: sqlite3.Connection, address: Address, memory: Memory) -> None:
    values = (*address.key, *astuple(memory))
    db.execute("REPLACE INTO chat_conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
