"""One conversation's hand-over: saving, out of its messages' way, and the recap for its next turn."""

import time
from collections.abc import Sequence

import anyio

from leopold_driver.leo.assistant.host import Host, log
from leopold_driver.leo.assistant.kept_session import KeptSession
from leopold_driver.leo.assistant.news import News
from leopold_driver.leo.assistant.place import Place
from leopold_driver.leo.assistant.recording import recording_chat
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.handover import saving
from leopold_driver.leo.handover.recap import Recap
from leopold_driver.leo.memory.forgetting.conversations import is_ended
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.session import Compaction, Outcome, Session
from leopold_driver.session.watch import Condition


class HandOver:
    _audience: Audience

    def __init__(self, host: Host, place: Place, kept: KeptSession) -> None:
        self._host = host
        self._place = place
        self._kept = kept
        self._before = Memory()
        """As it was when the last turn began."""

        self._holds_compaction = False
        self.has_tried = False
        """Whether a save was considered since the last turn, so that one that fails is not paid for again."""

        self.turn_usd = 0.0
        kept.compaction = Compaction(lambda: self._holds_compaction, self._after_compaction)

    async def begin_turn(
        self, memory: Memory, audience: Audience, messages: Sequence[str], news: News
    ) -> str:
        """What goes in front of the turn's prompt."""
        self._before, self._audience = memory, audience
        self._holds_compaction = memory.has_unsaved and not self.has_tried
        self.has_tried = False
        if memory.session_id:
            return ""
        recap = await self._read_recap()
        recap = recap.without(messages=messages, news=[each.text for each in news.latest])
        return recap.in_words(self._host.config, is_saved=memory.is_saved)

    async def _after_compaction(self) -> str:
        recap = await self._read_recap()
        return recap.in_words(self._host.config, is_saved=self._before.is_saved, is_compacted=True)

    async def _read_recap(self) -> Recap:
        host, address = self._host, self._place.address
        where = (address.chat_id, address.topic or 0)
        with host.surviving("Reading the last exchanges"):
            return await host.patiently(Recap.read, host.config, *where, self._audience, self._before.since)
        return Recap()

    async def save(self, memory: Memory, is_awaited: Condition, patience: float) -> bool:
        """Say whether it was done. It is given up `patience` seconds after `is_awaited` comes true."""
        host, is_saved = self._host, False
        self.has_tried = True

        async def give_way(scope: anyio.CancelScope) -> None:
            await host.watch.until(is_awaited)
            await anyio.sleep(patience)
            scope.cancel()

        with host.surviving("Saving what matters"):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(give_way, tasks.cancel_scope)
                is_saved = await self._save(memory)
                tasks.cancel_scope.cancel()
        return is_saved

    async def _save(self, memory: Memory) -> bool:
        if await self._host.patiently(is_ended, self._host.config, memory.session_id):
            return False
        if not await self._is_affordable(memory):
            return False
        session = await self._session_of(memory)
        if session is None:
            return False
        async with recording_chat(self._host, self._place.address, is_private=memory.is_private):
            with self._kept.meter.own_budget():
                reply = await saving.save(session, is_private=memory.is_private)
        if reply.outcome is not Outcome.ANSWERED:
            log.warning("Saving what matters ended as %s: %s", reply.outcome, reply.detail)
        return reply.outcome is Outcome.ANSWERED

    async def _is_affordable(self, memory: Memory) -> bool:
        meter = self._kept.meter
        if await meter.refusal():
            return False
        return saving.is_affordable(
            left_usd=meter.left_usd,
            idle_seconds=time.time() - memory.active,
            turn_usd=self.turn_usd,
            conversation_usd=memory.cost_usd,
        )

    async def _session_of(self, memory: Memory) -> Session | None:
        """A warm one is used as it is: a new system prompt would make the API read it all afresh."""
        session = self._kept.session
        if session and session.alive:
            return session
        audience = await self._place.audience()
        # It may write only where it could before.
        if audience.is_private != memory.is_private:
            return None
        return await self._kept.open(memory.session_id, audience)
