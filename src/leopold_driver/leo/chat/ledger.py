"""The updates that Leo has taken from Telegram, and the previews that it is showing."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass

from leopold_driver.leo.assistant.store import Memory, Store, write_memory
from leopold_driver.telegram import Address, Message, Press, Update, parse_update
from leopold_driver.text import encodable

# Telegram itself keeps an update for one day, so none can come again after this.
_KEEP_SECONDS = 3 * 24 * 3600


@dataclass(frozen=True)
class Entry:
    number: int
    event: Message | Press
    tries: int = 0
    """How often Leo has died while working on it."""

    overheard: tuple[Message, ...] = ()
    """What was said before it in a group, and not to Leo. It is not stored."""

    @property
    def address(self) -> Address:
        return self.event.address

    @property
    def message(self) -> Message:
        assert isinstance(self.event, Message)
        return self.event


@dataclass(frozen=True)
class Ledger(Store):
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
                    "UPDATE chat_updates SET reply = ? WHERE number = ?",
                    (encodable(reply), entries[0].number),
                )
            _forget(db, entries[1:] if reply else entries)
            if memory:
                write_memory(db, entries[0].address, memory)

    def note_preview(self, chat_id: str, message_id: int, *, showing: bool) -> None:
        add = "INSERT INTO chat_previews VALUES (?, ?)"
        remove = "DELETE FROM chat_previews WHERE chat_id = ? AND message_id = ?"
        with self._transaction() as db:
            db.execute(add if showing else remove, (chat_id, message_id))

    def previews(self) -> list[tuple[str, int]]:
        with self._transaction() as db:
            return [tuple(row) for row in db.execute("SELECT chat_id, message_id FROM chat_previews")]


def _forget(db: sqlite3.Connection, entries: Sequence[Entry]) -> None:
    numbers = [(entry.number,) for entry in entries]
    db.executemany("UPDATE chat_updates SET raw = NULL, reply = NULL WHERE number = ?", numbers)
