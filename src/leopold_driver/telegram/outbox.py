"""Messages on their way to Telegram, kept until it has returned an id for every part."""

import json
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from leopold_driver.errors import LeopoldError
from leopold_driver.telegram.client import BotClient, check_upload
from leopold_driver.telegram.errors import Refused
from leopold_driver.telegram.tables import HEAD, HEADS, TABLES
from leopold_driver.telegram.values import Address, Button
from leopold_driver.text import encodable

_KEEP_SECONDS = 30 * 24 * 3600
_ERASED = "(This message was erased.)"
_WAKE = "UPDATE outbox SET due = 0 WHERE state = 'waiting' AND due > 0 AND NOT throttled"


@dataclass(frozen=True)
class Delivery:
    state: Literal["waiting", "delivered", "refused"]
    detail: str = ""
    message_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Queued:
    id: int
    address: Address
    source: str
    text: str
    time: float
    state: str
    file_name: str | None = None


class Outbox:
    """Safe to use from several processes. A part is repeated only if Telegram's answer to it was lost."""

    def __init__(self, database: Path, *, clock: Callable[[], float] = time.time) -> None:
        self.database = database
        self.clock = clock

    def add(
        self,
        address: Address,
        markdown: str,
        *,
        source: str = "",
        buttons: Sequence[Button] = (),
        key: str | None = None,
    ) -> int:
        """Queue a text durably. A key that was seen before adds nothing, and gives the earlier id."""
        with TABLES.transaction(self.database) as db:
            return _known(db, key) or self._insert(db, address, markdown, source, buttons, key)

    def add_file(
        self, address: Address, path: Path, caption: str = "", *, source: str = "", key: str | None = None
    ) -> int:
        """Queue the file as it is now. Raises `Refused` for one that cannot be read or sent."""
        with TABLES.transaction(self.database) as db:
            if known := _known(db, key):
                return known
        content = _read(path)
        with TABLES.transaction(self.database) as db:
            entry = _known(db, key)
            if not entry:
                entry = self._insert(db, address, caption, source, (), key, encodable(path.name))
                db.execute("INSERT INTO outbox_files VALUES (?, ?)", (entry, content))
            return entry

    async def flush(self, client: BotClient) -> None:
        """Send what is due. Telegram's failures are not raised: `delivery` tells of them."""
        from leopold_driver.telegram.sending import flush

        await flush(self, client)

    def has_due(self) -> bool:
        due = self.next_due()
        return due is not None and due <= self.clock()

    def next_due(self) -> float | None:
        """When a flush will next have something to try, or None if nothing waits."""
        return min((row["due"] for row in self._rows(HEADS)), default=None)

    def due_addresses(self) -> list[Address]:
        return [_address(row) for row in self._rows(HEADS) if row["due"] <= self.clock()]

    def retry_now(self) -> None:
        """End every back-off, for a caller that knows Telegram is back. A pause that it asked for stays."""
        self._rows(_WAKE)

    def delivery(self, entry: int) -> Delivery:
        with TABLES.transaction(self.database) as db:
            row = db.execute("SELECT * FROM outbox WHERE id = ?", (entry,)).fetchone()
            if row is None:
                raise LeopoldError(f"the outbox has no message {entry}; delivered ones are kept for 30 days")
            # What holds up the first in line holds up those behind it.
            cause = row
            if row["state"] == "waiting":
                cause = db.execute(HEAD, (row["chat_id"], row["thread_id"])).fetchone()
            sent = db.execute("SELECT message_id FROM outbox_sent WHERE id = ? ORDER BY rowid", (entry,))
            return Delivery(row["state"], cause["detail"], tuple(each["message_id"] for each in sent))

    def since(self, entry: int) -> list[Queued]:
        """What was queued after this id, oldest first."""
        return [_queued(row) for row in self._rows("SELECT * FROM outbox WHERE id > ? ORDER BY id", entry)]

    def last_id(self) -> int:
        rows = self._rows("SELECT id FROM outbox ORDER BY id DESC LIMIT 1")
        return rows[0]["id"] if rows else 0

    def latest(
        self, most: int, *, ids: range, since: float, chat_id: str | None, not_from: str
    ) -> tuple[list[Queued], int]:
        """The last few that were not refused, oldest first, and how many there are. No chat means any."""
        chosen = """FROM outbox WHERE id >= ? AND id < ? AND time >= ? AND source != ? AND state != 'refused'
            AND (? IS NULL
                OR ? = COALESCE((SELECT new FROM outbox_migrations WHERE old = chat_id), chat_id))"""
        values = (ids.start, ids.stop, since, not_from, chat_id, chat_id)
        rows = self._rows(f"SELECT * {chosen} ORDER BY id DESC LIMIT ?", *values, most)
        count = self._rows(f"SELECT COUNT(*) {chosen}", *values)[0][0] if rows else 0
        return [_queued(row) for row in reversed(rows)], count

    def undelivered(self) -> list[Queued]:
        """What waits, and what was refused for good."""
        return [
            _queued(row) for row in self._rows("SELECT * FROM outbox WHERE state != 'delivered' ORDER BY id")
        ]

    def turned_away(self) -> list[Queued]:
        """What was refused for good, and what waits for a chat that the bot may not write to."""
        query = """SELECT * FROM outbox WHERE state = 'refused' OR state = 'waiting'
            AND chat_id IN (SELECT chat_id FROM outbox WHERE state = 'waiting' AND forbidden) ORDER BY id"""
        return [_queued(row) for row in self._rows(query)]

    def find_by_message(self, chat_id: str, message_id: int) -> int | None:
        """The entry that one of Telegram's messages is a part of."""
        rows = self._rows(
            "SELECT id FROM outbox_sent WHERE chat_id = ? AND message_id = ?", chat_id, message_id
        )
        return rows[0]["id"] if rows else None

    def current_chat(self, chat_id: str) -> str:
        """The id that this chat has now: a group gets a new one when it becomes a supergroup."""
        rows = self._rows("SELECT new FROM outbox_migrations WHERE old = ?", chat_id)
        return rows[0]["new"] if rows else chat_id

    def remember_migration(self, old_chat_id: str, new_chat_id: str) -> None:
        with TABLES.transaction(self.database) as db:
            db.execute("REPLACE INTO outbox_migrations VALUES (?, ?)", (old_chat_id, new_chat_id))

    def holding(self, matches: Callable[[str], bool]) -> list[int]:
        """The entries that no longer wait, and have a match in their text or their file's name."""
        rows = self._rows("SELECT id, text, file_name FROM outbox WHERE state != 'waiting' ORDER BY id")
        return [row["id"] for row in rows if matches(row["text"]) or matches(row["file_name"] or "")]

    def erase(self, entries: Sequence[int]) -> None:
        """Each keeps its key, so that it is not queued again."""
        with TABLES.transaction(self.database) as db:
            for entry in entries:
                # A flush that is under way may still ask for the row.
                db.execute("UPDATE outbox_files SET content = x'' WHERE id = ?", (entry,))
                db.execute(
                    "UPDATE outbox SET text = ?, buttons = '[]', file_name = NULL, unsent = NULL, detail = ''"
                    " WHERE id = ?",
                    (_ERASED, entry),
                )

    def prune(self) -> None:
        """Forget what was delivered over 30 days ago, its key too. Each flush does this."""
        old = "SELECT id FROM outbox WHERE state = 'delivered' AND finished < ?"
        with TABLES.transaction(self.database) as db:
            for table in ("outbox_sent", "outbox"):
                db.execute(f"DELETE FROM {table} WHERE id IN ({old})", (self.clock() - _KEEP_SECONDS,))

    def _insert(
        self,
        db: sqlite3.Connection,
        address: Address,
        text: str,
        source: str,
        buttons: Sequence[Button],
        key: str | None,
        file_name: str | None = None,
    ) -> int:
        place = address.key
        # Someone is waiting for this one, so the address gets a fresh try.
        db.execute(f"{_WAKE} AND chat_id = ? AND thread_id = ?", place)
        keys = json.dumps([astuple(button) for button in buttons])
        row = db.execute(
            "INSERT INTO outbox (key, time, chat_id, thread_id, source, text, buttons, file_name)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (key, self.clock(), *place, source, encodable(text), keys, file_name),
        )
        assert row.lastrowid
        return row.lastrowid

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        if not self.database.exists():
            return []
        with TABLES.transaction(self.database) as db:
            return db.execute(query, values).fetchall()


def _known(db: sqlite3.Connection, key: str | None) -> int | None:
    row = db.execute("SELECT id FROM outbox WHERE key = ?", (key,)).fetchone()
    return row["id"] if row else None


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Refused(f"{path} is not a file")
        check_upload(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"{path} could not be read: {error.strerror}") from error


def _address(row: sqlite3.Row) -> Address:
    return Address(row["chat_id"], row["thread_id"] or None)


def _queued(row: sqlite3.Row) -> Queued:
    return Queued(
        row["id"], _address(row), row["source"], row["text"], row["time"], row["state"], row["file_name"]
    )
