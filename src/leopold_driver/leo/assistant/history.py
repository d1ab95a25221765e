"""What one conversation keeps between its turns, and how it gives way to a new one."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from leopold_driver.leo.assistant import archiving
from leopold_driver.leo.assistant.approvals import Approvals
from leopold_driver.leo.assistant.hand_over import HandOver
from leopold_driver.leo.assistant.host import Host
from leopold_driver.leo.assistant.kept_session import KeptSession
from leopold_driver.leo.assistant.place import Place
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.handover import saving
from leopold_driver.leo.memory.forgetting.conversations import is_ended
from leopold_driver.session.watch import Condition


class History:
    def __init__(self, host: Host, place: Place, kept: KeptSession) -> None:
        self._host = host
        self._address = place.address
        self._kept = kept
        self._memory = Memory()
        self._counted_usd = 0.0
        self.hand_over = HandOver(host, place, kept)

    @property
    def memory(self) -> Memory:
        """With all that the conversation has cost so far."""
        uncounted = self._kept.meter.spent_usd - self._counted_usd
        return replace(self._memory, cost_usd=self._memory.cost_usd + uncounted)

    @property
    def wants_saving(self) -> bool:
        return self._memory.has_unsaved and not self.hand_over.has_tried

    def note(self, **changes: Any) -> None:
        """Change fields of the memory. `remember` stores them."""
        self._memory = replace(self._memory, **changes)

    async def recall(self) -> None:
        self._memory = await self._host.patiently(self._host.store.memory, self._address)
        await self._archive_answer()

    async def remember(self) -> None:
        await self._host.patiently(self._host.store.remember, self._address, self.memory)

    async def forget_if_ended(self) -> None:
        """`leo memory forget` ends every conversation, since each may know the thing."""
        if await self._is_ended():
            await self.forget()

    async def _is_ended(self) -> bool:
        return await self._host.patiently(is_ended, self._host.config, self._memory.session_id)

    async def forget(self) -> None:
        await self._kept.close()
        self.wipe()

    def wipe(self) -> None:
        self._counted_usd = self._kept.meter.spent_usd
        self._kept.consent.approvals = Approvals()
        self.note(session_id=None, cost_usd=0.0)

    async def retire(self) -> None:
        """Save what matters and forget it, while a message waits."""
        await self._save(lambda: True, saving.PATIENCE_SECONDS)
        await self.forget()

    async def return_to(self, earlier: Memory) -> None:
        await self.retire()
        self._memory = earlier
        await self.remember()

    @asynccontextmanager
    async def starting_afresh(self, is_awaited: Condition) -> AsyncIterator[None]:
        """Forget what was set aside too. Say so inside, so that nobody waits for the old one to be saved."""
        old = self.memory
        self.wipe()
        self.note(since=time.time())
        try:
            await self._host.patiently(self._host.store.drop_aside, self._address)
            yield
            if old.has_unsaved:
                await self.hand_over.save(old, is_awaited, saving.PATIENCE_SECONDS)
        finally:
            await self.forget()

    async def save(self, is_awaited: Condition, patience: float = 0.0) -> None:
        """Between turns. Not beside background work, whose news would go to a turn that nobody sees."""
        session = self._kept.session
        self.hand_over.has_tried = True
        if session and not await session.has_loose_ends():
            await self._save(is_awaited, patience)

    async def _save(self, is_awaited: Condition, patience: float) -> None:
        if self._memory.has_unsaved and await self.hand_over.save(self.memory, is_awaited, patience):
            self.note(is_saved=True)
            await self.remember()

    async def wind_up(self, is_awaited: Condition) -> None:
        """Once the answer is on its way."""
        await self._archive_answer()
        session = self._kept.session
        if session and self.wants_saving and await session.is_about_to_compact():
            await self.save(is_awaited, saving.PATIENCE_SECONDS)

    async def _archive_answer(self) -> None:
        answer = self._memory.answer
        if not answer:
            return
        # One that was under way while something was forgotten would hand that on to the next conversation.
        if not await self._is_ended():
            await archiving.keep_answer(self._host, answer)
        self.note(answer=None)
        await self.remember()
