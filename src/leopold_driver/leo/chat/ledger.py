"""The updates that Leo has taken from Telegram, and what it remembers of each conversation."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from leopold_driver.database import DatabaseError, Tables
from leopold_driver.telegram import Address, Message, Press, Update, parse_update

# Telegram itself keeps an update for one day, so none can come again after this.
_KEEP_SECONDS = 3 * 24 * 3600

_TABLES = Tables(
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
    ],
)


@dataclass(frozen=True)
class Entry:
    number: int
    event: Message | Press
    tries: int = 0
    """How often Leo has died while working on it."""

    @property
    def address(self) -> Address:
        return self.event.address

    @property
    def message(self) -> Message:
        assert isinstance(self.event, Message)
        return self.event


@dataclass(frozen=True)
class Memory:
    session_id: str | None = None
    active: float = 0.0
    news: int = 0
    """The last entry of the outbox that the agent has been told of."""

    cost_usd: float = 0.0
    is_private: bool = True
    """Whether its last turn was given what only the owner may read."""


@dataclass(frozen=True)
class Ledger:
    database: Path
    on_fault: Callable[[DatabaseError], None] | None = None
    """Told of each fault before it is raised, in the caller's thread."""

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with _TABLES.transaction(self.database) as db:
                yield db
        except DatabaseError as error:
            if self.on_fault:
                self.on_fault(error)
            raise

    def store(self, heard: Sequence[tuple[Update, Message | Press]]) -> list[Entry]:
        """Keep the updates, and return those that are new."""
        now, entries = time.time(), []
        with self._transaction() as db:
            db.execute("DELETE FROM chat_updates WHERE time < ? AND raw IS NULL", (now - _KEEP_SECONDS,))
            for update, event in heard:
                # An update's id alone may come round again, for another message.
                key = f"{update.id} {event.address.chat_id} {event.id}"
                row = db.execute(
                    "INSERT OR IGNORE INTO chat_updates (key, time, raw) VALUES (?, ?, ?)",
                    (key, now, update.raw),
                )
                if row.rowcount and row.lastrowid:
                    entries.append(Entry(row.lastrowid, event))
        return entries

    def unfinished(self) -> list[tuple[Entry, str | None]]:
        """What the last process left, oldest first, each with its reply if it had come that far."""
        with self._transaction() as db:
            rows = db.execute("SELECT * FROM chat_updates WHERE raw IS NOT NULL ORDER BY number").fetchall()
        return [
            (Entry(row["number"], event, row["tries"]), row["reply"])
            for row in rows
            if isinstance(event := parse_update(row["raw"]), Message | Press)
        ]

    def count_try(self, entries: Sequence[Entry], *, under_way: bool) -> None:
        """A try is counted before it starts and taken back if Leo lives, so only deaths add up."""
        with self._transaction() as db:
            values = [(entry.tries + under_way, entry.number) for entry in entries]
            db.executemany("UPDATE chat_updates SET tries = ? WHERE number = ?", values)

    def finish(self, entries: Sequence[Entry], reply: str, memory: Memory | None) -> None:
        with self._transaction() as db:
            if reply:
                db.execute(
                    "UPDATE chat_updates SET reply = ? WHERE number = ?", (_whole(reply), entries[0].number)
                )
            _forget(db, entries[1:] if reply else entries)
            if memory:
                _remember(db, entries[0].address, memory)

    def memory(self, address: Address) -> Memory:
        with self._transaction() as db:
            row = db.execute(
                "SELECT session_id, active, news, cost_usd, is_private FROM chat_conversations"
                " WHERE chat_id = ? AND thread_id = ?",
                _key(address),
            ).fetchone()
        return Memory(*row) if row else Memory()

    def remember(self, address: Address, memory: Memory) -> None:
        with self._transaction() as db:
            _remember(db, address, memory)

    def set_aside(self, address: Address, memory: Memory) -> None:
        values = (*_key(address), memory.session_id, memory.active, memory.news, memory.cost_usd)
        with self._transaction() as db:
            db.execute("REPLACE INTO chat_set_aside VALUES (?, ?, ?, ?, ?, ?)", values)

    def kept_aside(self, address: Address) -> Memory | None:
        with self._transaction() as db:
            row = db.execute(
                "SELECT session_id, active, news, cost_usd FROM chat_set_aside"
                " WHERE chat_id = ? AND thread_id = ?",
                _key(address),
            ).fetchone()
        return Memory(*row) if row else None

    def drop_aside(self, address: Address) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM chat_set_aside WHERE chat_id = ? AND thread_id = ?", _key(address))

    def note_preview(self, chat_id: str, message_id: int, *, showing: bool) -> None:
        add = "INSERT INTO chat_previews VALUES (?, ?)"
        remove = "DELETE FROM chat_previews WHERE chat_id = ? AND message_id = ?"
        with self._transaction() as db:
            db.execute(add if showing else remove, (chat_id, message_id))

    def previews(self) -> list[tuple[str, int]]:
        with self._transaction() as db:
            return [tuple(row) for row in db.execute("SELECT chat_id, message_id FROM chat_previews")]


def _key(address: Address) -> tuple[str, int]:
    return address.chat_id, address.topic or 0


def _forget(db: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    numbers = [(entry.number,) for entry in entries]
    db.executemany("UPDATE chat_updates SET raw = NULL, reply = NULL WHERE number = ?", numbers)


def _remember(db: sqlite3.Connection, address: Address, memory: Memory) -> None:
    values = (*_key(address), *astuple(memory))
    db.execute("REPLACE INTO chat_conversations VALUES (?, ?, ?, ?, ?, ?, ?)", values)


def _whole(text: str) -> str:
    """SQLite refuses half an emoji, which a model's JSON can hold."""
    return text.encode(errors="replace").decode()
