"""Empties the outbox: each address in its own task and under its own lock, one part at a time."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TextIO, TypeVar

import anyio
import anyio.to_thread

from leopold_driver.database import DatabaseUnavailableError
from leopold_driver.errors import LeopoldError
from leopold_driver.locks import try_lock_file
from leopold_driver.telegram.client import BotClient
from leopold_driver.telegram.errors import (
    BadFormatting,
    Forbidden,
    Migrated,
    MissingTopic,
    Refused,
    RetryLater,
    TelegramError,
)
from leopold_driver.telegram.parts import Part, dump, load, noted, plain, plan
from leopold_driver.telegram.tables import HEAD, TABLES
from leopold_driver.telegram.values import Address, Button

T = TypeVar("T")

_SAVE_PAUSE = 1.0
_SHORT_WAIT = 5
_SHORT_WAITS = 3
_LOCK_SECONDS = 60
_LONGEST_BACK_OFF = 300


class Store(Protocol):
    """What sending needs of the outbox."""

    database: Path
    clock: Callable[[], float]

    def due_addresses(self) -> list[Address]: ...
    def current_chat(self, chat_id: str) -> str: ...
    def remember_migration(self, old_chat_id: str, new_chat_id: str) -> None: ...
    def prune(self) -> None: ...


@dataclass(frozen=True)
class Entry:
    """An entry of the outbox, as far as it has come."""

    id: int
    address: Address
    unsent: tuple[Part, ...]
    buttons: tuple[Button, ...] = ()
    file_name: str = ""
    topic_missing: bool = False
    state: str = "waiting"
    detail: str = ""
    due: float = 0
    failures: int = 0
    throttled: bool = False
    forbidden: bool = False


def after_success(entry: Entry) -> Entry:
    unsent = entry.unsent[1:]
    detail = "sent to the chat, since its topic is closed or missing" if entry.topic_missing else ""
    state = "waiting" if unsent else "delivered"
    entry = replace(entry, due=0, failures=0, throttled=False, forbidden=False)
    return replace(entry, unsent=unsent, state=state, detail=detail)


def after_failure(entry: Entry, error: TelegramError, now: float) -> Entry:
    forbidden = isinstance(error, Forbidden)
    failed = replace(
        entry, detail=str(error), failures=entry.failures + 1, throttled=False, forbidden=forbidden
    )
    match error:
        case RetryLater():
            return replace(failed, due=now + error.seconds, throttled=True)
        case BadFormatting() if entry.unsent[0].chunk.entities:
            return replace(entry, unsent=(*plain(entry.unsent[0]), *entry.unsent[1:]))
        case MissingTopic() if entry.address.topic:
            note = f"(This was meant for topic {entry.address.topic}, which is closed or missing.)"
            unsent = (*noted(note, entry.unsent[0]), *entry.unsent[1:])
            return replace(entry, address=Address(entry.address.chat_id), unsent=unsent, topic_missing=True)
        # A group may take text and no files, and all that follows would wait behind this one for ever.
        case Forbidden() if entry.unsent[0].with_file:
            return replace(failed, state="refused")
        case Refused():
            return replace(failed, state="refused")
    return replace(failed, due=now + min(2 ** min(entry.failures, 16), _LONGEST_BACK_OFF))


async def flush(outbox: Store, client: BotClient) -> None:
    faults: list[LeopoldError] = []

    async def drain(address: Address) -> None:
        try:
            await _Line(outbox, client, address).drain()
        except LeopoldError as error:
            faults.append(error)

    async with anyio.create_task_group() as group:
        for address in await _in_thread(outbox.due_addresses):
            group.start_soon(drain, address)
    if faults:
        raise faults[0]
    await _in_thread(outbox.prune)


@dataclass(frozen=True)
class _Line:
    """The entries that wait for one address."""

    outbox: Store
    client: BotClient
    address: Address

    async def drain(self) -> None:
        folder = self.outbox.database.with_name(f"{self.outbox.database.name}.outbox-locks")
        folder.mkdir(mode=0o700, exist_ok=True)
        name = hashlib.sha256(f"{self.address.chat_id} {self.address.topic}".encode()).hexdigest()[:16]
        # The kernel drops this lock with its process, so a kill leaves nothing to time out.
        lock = await _acquire(folder / name)
        if lock is None:
            return
        with lock:
            while (entry := await _in_thread(self._head)) and await self._deliver(entry):
                pass

    async def _deliver(self, entry: Entry) -> bool:
        """Whether the entry is finished with, so that the next may follow."""
        while entry.state == "waiting":
            if (wait := entry.due - self.outbox.clock()) > 0:
                if not (entry.throttled and wait <= _SHORT_WAIT and entry.failures <= _SHORT_WAITS):
                    return False
                await anyio.sleep(wait)
            entry = await self._attempt(entry)
        return True

    async def _attempt(self, entry: Entry) -> Entry:
        message_id = None
        try:
            message_id = await self._send(entry)
            entry = after_success(entry)
        except TelegramError as error:
            # A group migrates only once; following it further could go on for ever.
            if isinstance(error, Migrated) and entry.address.chat_id == self.address.chat_id != error.chat_id:
                return await self._follow(entry, error.chat_id)
            entry = after_failure(entry, error, self.outbox.clock())
        await self._save_patiently(entry, message_id)
        return entry

    async def _save_patiently(self, entry: Entry, message_id: int | None) -> None:
        """Until it is saved that Telegram took a part, each flush would send that part again."""
        while True:
            try:
                return await _in_thread(lambda: self._save(entry, message_id))
            except DatabaseUnavailableError:
                if message_id is None:
                    raise
            await anyio.sleep(_SAVE_PAUSE)

    async def _follow(self, entry: Entry, chat_id: str) -> Entry:
        await _in_thread(lambda: self.outbox.remember_migration(self.address.chat_id, chat_id))
        return replace(entry, address=replace(entry.address, chat_id=chat_id))

    async def _send(self, entry: Entry) -> int:
        if not entry.unsent:
            raise Refused("there was no text to send")
        part, *rest = entry.unsent
        if part.with_file:
            content = await _in_thread(lambda: self._file(entry))
            return await self.client.send_file(entry.address, entry.file_name, content, part.chunk)
        return await self.client.send(entry.address, part.chunk, buttons=() if rest else entry.buttons)

    def _head(self) -> Entry | None:
        with TABLES.transaction(self.outbox.database) as db:
            row = db.execute(HEAD, (self.address.chat_id, self.address.topic or 0)).fetchone()
        if row is None:
            return None
        if row["unsent"] is None:
            unsent = plan(row["text"], with_file=row["file_name"] is not None)
        else:
            unsent = load(row["unsent"])
        topic = None if row["topic_missing"] else self.address.topic
        return Entry(
            id=row["id"],
            address=Address(self.outbox.current_chat(self.address.chat_id), topic),
            unsent=tuple(unsent),
            buttons=tuple(Button(*button) for button in json.loads(row["buttons"])),
            file_name=row["file_name"] or "",
            topic_missing=bool(row["topic_missing"]),
            due=row["due"],
            failures=row["failures"],
            throttled=bool(row["throttled"]),
        )

    def _file(self, entry: Entry) -> bytes:
        with TABLES.transaction(self.outbox.database) as db:
            return bytes(
                db.execute("SELECT content FROM outbox_files WHERE id = ?", (entry.id,)).fetchone()[0]
            )

    def _save(self, entry: Entry, message_id: int | None) -> None:
        finished = None if entry.state == "waiting" else self.outbox.clock()
        values = {**vars(entry), "unsent": dump(entry.unsent), "finished": finished}
        with TABLES.transaction(self.outbox.database) as db:
            db.execute(
                "UPDATE outbox SET unsent = :unsent, topic_missing = :topic_missing, state = :state,"
                " detail = :detail, due = :due, failures = :failures, throttled = :throttled,"
                " forbidden = :forbidden, finished = :finished WHERE id = :id",
                values,
            )
            if message_id is not None:
                db.execute(
                    "INSERT INTO outbox_sent VALUES (?, ?, ?)", (entry.id, entry.address.chat_id, message_id)
                )
            if finished is not None:
                db.execute("DELETE FROM outbox_files WHERE id = ?", (entry.id,))


async def _acquire(path: Path) -> TextIO | None:
    """Wait for whoever is sending, so that the caller's own message has had its try when `flush` returns."""
    with anyio.move_on_after(_LOCK_SECONDS):
        while True:
            lock = try_lock_file(path)
            if lock:
                return lock
            await anyio.sleep(0.05)
    return None


async def _in_thread(work: Callable[[], T]) -> T:
    # Shielded, since an id that came back and was not saved means a message sent twice.
    with anyio.CancelScope(shield=True):
        return await anyio.to_thread.run_sync(work)
    raise AssertionError("nothing cancels this scope")
