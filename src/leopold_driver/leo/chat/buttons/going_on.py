"""The "Go on" button under a turn that met one of its caps. It outlives a restart, and works once."""

import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from sqlite3 import Row

from leopold_driver.database import Tables
from leopold_driver.leo.assistant import setbacks
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.leo.spending import Allowance
from leopold_driver.telegram import Address, Button, Message, Press, TelegramError

BUTTON_PREFIX = "go-on:"
_MOVED_ON = "That button has been used, or the conversation has moved on. Write what you would like done."
_NOT_THEIRS = "Only whoever asked, or the owner, can have me go on."
_HERE = "chat_id = ? AND thread_id = ?"
_TABLES = Tables(
    "going_on",
    [
        [
            # `pressed` is the number of the update that used it, which a restart may bring here again.
            """CREATE TABLE chat_offers (
                chat_id TEXT NOT NULL, thread_id INTEGER NOT NULL, data TEXT NOT NULL, session_id TEXT,
                askers TEXT NOT NULL, pressed INTEGER, PRIMARY KEY (chat_id, thread_id)
            )"""
        ]
    ],
)


def offer(config: Config, address: Address, session_id: str | None, askers: Collection[str]) -> Button:
    data = BUTTON_PREFIX + secrets.token_hex(8)
    with _TABLES.transaction(config.database) as db:
        values = (*address.key, data, session_id, " ".join(askers))
        db.execute("REPLACE INTO chat_offers VALUES (?, ?, ?, ?, ?, NULL)", values)
    return Button(setbacks.GO_ON, data)


def withdraw(config: Config, address: Address) -> None:
    with _TABLES.transaction(config.database) as db:
        db.execute(f"DELETE FROM chat_offers WHERE {_HERE} AND pressed IS NULL", address.key)


async def take_up(hub: Hub, entry: Entry, press: Press) -> Entry | None:
    """The press as a message for its conversation. None if it has been answered instead."""
    refusal = await in_thread(_claim, hub, entry.number, press)
    if refusal:
        await hub.answer([entry], refusal)
        return None
    hub.start("Removing buttons", partial(_disarm, hub, press))
    is_direct = press.address.chat_id == press.sender.id
    message = Message(
        press.message_id, press.address, is_direct, press.sender, time.time(), "text", setbacks.GO_ON_WORDS
    )
    return replace(entry, event=message)


def _claim(hub: Hub, update: int, press: Press) -> str:
    """Why not, if the offer cannot be taken up. A refusal leaves it as it was."""
    config, key = hub.config, press.address.key
    memory = hub.ledger.memory(press.address)
    refusal = Allowance(config).refusal()
    with _TABLES.transaction(config.database) as db:
        row = db.execute(
            f"SELECT * FROM chat_offers WHERE {_HERE} AND data = ?", (*key, press.data)
        ).fetchone()
        if row and row["pressed"] == update:
            return ""
        if not (row and _stands(config, row, memory)):
            return _MOVED_ON
        is_the_owner = is_owner(config, press.sender.id)
        if not (is_the_owner or press.sender.id in row["askers"].split()):
            return _NOT_THEIRS
        if refusal:
            why = refusal if is_owner(config, press.address.chat_id) else setbacks.USED_UP
            return f"{why}\n\nOnce there is room, press “{setbacks.GO_ON}” again."
        db.execute(f"UPDATE chat_offers SET pressed = ? WHERE {_HERE}", (update, *key))
    return ""


def _stands(config: Config, row: Row, memory: Memory) -> bool:
    return row["pressed"] is None and row["session_id"] == memory.session_id and not memory.is_stale(config)


async def _disarm(hub: Hub, press: Press) -> None:
    with suppress(TelegramError):
        await hub.client.remove_buttons(press.address, press.message_id)
