"""The archive's stored format, and the one way into it."""

import sqlite3
from dataclasses import astuple, fields, replace
from functools import partial

from leopold_driver.database import Tables
from leopold_driver.leo.archive import words
from leopold_driver.leo.archive.earlier import earlier_history
from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config
from leopold_driver.text import encodable

_FIRST_STEP = [
    # `key` is NULL for what was said before there was an archive.
    """CREATE TABLE archive (
        id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, time REAL NOT NULL, chat_id TEXT NOT NULL,
        thread_id INTEGER NOT NULL, speaker TEXT NOT NULL, name TEXT NOT NULL, is_private INTEGER NOT NULL,
        text TEXT NOT NULL
    )""",
    "CREATE INDEX archive_by_chat ON archive (chat_id, thread_id, time)",
    "CREATE INDEX archive_by_speaker ON archive (speaker, time)",
    # A search may look at every row to find those that it may show, and here it need not read their texts.
    "CREATE INDEX archive_by_id ON archive (id, time, chat_id, is_private)",
    # Its rowid is the archive's id. The `ascii` tokenizer leaves the work of `words.indexed` as it is.
    "CREATE VIRTUAL TABLE archive_words USING fts5 (words, tokenize = 'ascii', columnsize = 0)",
]
_SAME_MOMENT_SECONDS = 600


def tables(config: Config) -> Tables:
    return Tables("archive", [[*_FIRST_STEP, partial(_bring_in_history, config)]])


def keep(config: Config, said: Said, key: str) -> None:
    """A key that was seen before adds nothing, and nor does a blank text."""
    text = _storable(config, said.text)
    if not text:
        return
    if said.speaker == "owner":
        # Or forgetting a namesake would take all that the owner has ever said.
        said = replace(said, name="")
    with tables(config).transaction(config.database) as db:
        # The archive may have been made just now, from an outbox that already held this.
        twins = db.execute(
            "SELECT id FROM archive INDEXED BY archive_by_speaker"
            " WHERE speaker = ? AND time > ? AND key IS NULL AND chat_id = ? AND text = ?",
            (said.speaker, said.time - _SAME_MOMENT_SECONDS, said.chat_id, text),
        )
        delete(db, [row["id"] for row in twins])
        insert(db, replace(said, text=text, name=_storable(config, said.name)), key)


def delete(db: sqlite3.Connection, ids: list[int]) -> None:
    for each in ids:
        db.execute("DELETE FROM archive WHERE id = ?", (each,))
        db.execute("DELETE FROM archive_words WHERE rowid = ?", (each,))


def said_in(row: sqlite3.Row) -> Said:
    said = Said(**{field.name: row[field.name] for field in fields(Said)})
    return replace(said, is_private=bool(said.is_private))


def _bring_in_history(config: Config, db: sqlite3.Connection) -> None:
    for said in earlier_history(config, db):
        insert(db, replace(said, text=_storable(config, said.text)), None)


def insert(db: sqlite3.Connection, said: Said, key: str | None) -> None:
    row = db.execute(
        "INSERT OR IGNORE INTO archive (key, time, chat_id, thread_id, speaker, name, text, is_private)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (key, *astuple(said)),
    )
    if row.rowcount:
        values = (row.lastrowid, words.indexed(said.text))
        db.execute("INSERT INTO archive_words (rowid, words) VALUES (?, ?)", values)


def _storable(config: Config, text: str) -> str:
    """SQLite refuses half an emoji, which a model's JSON can hold."""
    return encodable(redact(config, text)).strip()
