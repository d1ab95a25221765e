"""The messages that one turn answers, as the assistant's `Request`."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import anyio

from leopold_driver.database import DatabaseError
from leopold_driver.leo.archive import Said
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.news import News
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat.buttons import going_on
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import archiving, briefing
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import Audience


class TelegramRequest:
    """With no messages, it is about background work that has ended."""

    def __init__(self, hub: Hub, batch: Sequence[Entry]) -> None:
        self.is_from_person = bool(batch)
        self.was_cut_off = any(entry.tries for entry in batch)
        self.key = str(batch[0].number) if batch else None
        self._hub = hub
        self._batch = batch
        self._heard: list[briefing.Heard] = []

    async def read(self, audience: Audience, memory: Memory) -> dict[str, Said]:
        self._heard = await briefing.gather(self._hub, self._batch, audience)
        return archiving.by_key(self._hub.config, [each.message for each in self._heard], memory)

    async def prompt(self, audience: Audience, news: News, *, revised: str, again: bool) -> str:
        hub = self._hub
        if self._batch:
            await hub.patiently(going_on.withdraw, hub.config, self._batch[0].address)
        return briefing.prompt_for(hub, self._heard, audience, news, revised=revised, again=again)

    @asynccontextmanager
    async def trying(self) -> AsyncIterator[None]:
        count_try = self._hub.ledger.count_try
        try:
            await self._hub.patiently(count_try, self._batch, under_way=True)
            yield
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True), suppress(DatabaseError):
                await in_thread(count_try, self._batch, under_way=False)
            raise

    async def note_pause(self) -> None:
        await self._hub.patiently(self._hub.ledger.count_try, self._batch, under_way=False)
