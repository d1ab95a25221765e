"""Signs of life during a turn: typing, and the reply as it is written. None of it has to arrive."""

import math
import secrets
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import anyio

from leopold_driver.leo.assistant.draft import Draft
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.telegram import Address, Refused, RetryLater, TelegramError
from leopold_driver.telegram.values import GENERAL_TOPIC, MAX_TEXT

DRAFT_SECONDS = 1.0
EDIT_SECONDS = 4.0  # A group takes twenty messages and edits a minute.
_TYPING_SECONDS = 4.0
_SHORTEST = 80
_LONGEST = MAX_TEXT // 2 - 1  # A character can count as two.
_PARTING_SECONDS = 2.0


class Display:
    """A private chat gets drafts. A group has none, so it gets one message, edited and then removed."""

    def __init__(self, hub: Hub, address: Address, draft: Draft) -> None:
        self._draft = draft
        self._hub = hub
        self._address = address
        self._private = not address.is_group
        self._draft_id = 1 + secrets.randbelow(2**31 - 1)
        self._preview: int | None = None
        self._shown = ""
        self._over = anyio.Event()
        self._gone = anyio.Event()
        self._paused = False

    @contextmanager
    def pausing(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        self._hub.start("Showing progress", self._run)
        try:
            yield
        finally:
            self._over.set()
        if self._shown:
            # A draft that arrived after the reply would linger under it.
            with anyio.move_on_after(_PARTING_SECONDS):
                await self._gone.wait()

    async def _run(self) -> None:
        typed = -math.inf
        while True:
            rest = DRAFT_SECONDS if self._private else EDIT_SECONDS
            try:
                if not self._paused and anyio.current_time() - typed >= _TYPING_SECONDS:
                    typed = anyio.current_time()
                    await self._type()
                if not (self._paused or self._over.is_set()):
                    await self._show()
            except TelegramError as error:
                rest = error.seconds if isinstance(error, RetryLater) else _TYPING_SECONDS
            with anyio.move_on_after(rest):
                await self._over.wait()
                break
        self._gone.set()
        if self._preview:
            await remove_preview(self._hub, self._address.chat_id, self._preview)

    async def _type(self) -> None:
        address = self._address
        if not (self._private or address.thread_id) and self._hub.bot.topics:
            address = Address(address.chat_id, GENERAL_TOPIC)
        with suppress(Refused):
            await self._hub.client.typing(address)

    async def _show(self) -> None:
        hub, address = self._hub, self._address
        text = self._draft.readable(hub.config)[-_LONGEST:]
        if len(text) < _SHORTEST or text == self._shown:
            return
        self._shown = text
        if self._private:
            await hub.client.draft(address, self._draft_id, text)
        elif self._preview:
            await hub.client.edit(address, self._preview, f"{text}…")
        else:
            self._preview = await hub.client.send(address, f"{text}…")
            with hub.surviving("Noting a preview"):
                await in_thread(hub.ledger.note_preview, address.chat_id, self._preview, showing=True)


async def remove_preview(hub: Hub, chat_id: str, message_id: int) -> None:
    """If Telegram is out of reach, the next start tries again."""
    with suppress(Refused):
        await hub.client.delete(Address(chat_id), message_id)
    await in_thread(hub.ledger.note_preview, chat_id, message_id, showing=False)
