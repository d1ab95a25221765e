"""A conversation's turns, from the messages to the answer's text, and what is kept between them."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace

import anyio

from leopold_driver.database import DatabaseError
from leopold_driver.leo.chat import briefing, news, setbacks
from leopold_driver.leo.chat.approvals import Approvals
from leopold_driver.leo.chat.briefing import Heard
from leopold_driver.leo.chat.hub import Hub, in_thread, log
from leopold_driver.leo.chat.ledger import Entry, Memory
from leopold_driver.leo.chat.line import Line
from leopold_driver.leo.memory.history import Author, recording
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.session import Outcome, Reply
from leopold_driver.telegram import Address

SECOND_LOOK_SECONDS = 1.0


class Turns:
    def __init__(self, hub: Hub, address: Address, line: Line) -> None:
        self._hub = hub
        self._address = address
        self._line = line
        self._memory = Memory()
        self._counted_usd = 0.0
        self.is_paused = False

    @property
    def memory(self) -> Memory:
        """With all that the conversation has cost so far."""
        uncounted = self._line.meter.spent_usd - self._counted_usd
        return replace(self._memory, cost_usd=self._memory.cost_usd + uncounted)

    async def recall(self) -> None:
        self._memory = await self._hub.patiently(self._hub.ledger.memory, self._address)

    async def remember(self) -> None:
        await self._hub.patiently(self._hub.ledger.remember, self._address, self.memory)

    async def forget(self) -> None:
        await self._line.close()
        self._wipe()

    async def start_afresh(self) -> None:
        """Forget what was set aside too."""
        await self.forget()
        await self._hub.patiently(self._hub.ledger.drop_aside, self._address)

    async def take(self, batch: Sequence[Entry]) -> str:
        """What to say in this chat. With no messages, the turn is about background work that has ended."""
        hub, config = self._hub, self._hub.config
        if self._is_stale(self._memory) and self._memory.session_id:
            await self.forget()
            await hub.say(self._address, setbacks.STALE)
        heard: list[Heard] | None = None
        earlier: list[Outcome] = []
        while True:
            refusal = await self._line.meter.refusal()
            if refusal:
                audience = await hub.audience(self._address)
                return setbacks.no_budget(refusal, is_private=audience.is_private, asked=bool(batch))
            async with self._line.working(), self._trying(batch):
                audience = await self._face_audience()
                fresh = self._memory.session_id is None
                if heard is None:
                    heard = await briefing.gather(hub, batch, audience)
                if not heard and (batch or fresh):
                    return ""
                again = bool(earlier) or any(entry.tries for entry in batch)
                reply = await self._try(heard, audience, again=again)
            if reply.outcome is not Outcome.ANSWERED:
                log.warning("A turn ended as %s: %s", reply.outcome, reply.detail)
            retry = setbacks.retry_for(reply, earlier, fresh=fresh, now=time.time(), zone=config.timezone)
            if reply.outcome is Outcome.CONTEXT_FULL:
                await self.forget()
            elif reply.outcome is Outcome.NO_LOGIN:
                await self._line.close()  # Only a new process reads the login again.
            if retry is None:
                text = setbacks.in_words(reply, asked=bool(batch), has_room=self._line.meter.has_room)
                return await self._for_readers(text, audience)
            earlier.append(reply.outcome)
            if retry.notice:
                await hub.say(self._address, retry.notice)
            await self._pause(batch, retry.seconds)

    async def _face_audience(self) -> Audience:
        """Who can read now. A history that was the owner's alone does not go on before anyone else."""
        hub = self._hub
        has_private_history = bool(self._memory.is_private and self._memory.session_id)
        audience = await self._audience(expect_private=has_private_history)
        if audience.is_private and not self._memory.is_private:
            await self._take_back()
        elif self._memory.is_private and self._memory.active and not audience.is_private:
            if has_private_history:
                await hub.patiently(hub.ledger.set_aside, self._address, self.memory)
            await self.forget()
            # A newcomer may not be able to see the reports that came before them.
            self._memory = replace(self._memory, news=await hub.patiently(hub.outbox.last_id))
            await hub.say(self._address, setbacks.NOT_PRIVATE)
        self._memory = replace(self._memory, is_private=audience.is_private)
        return audience

    async def _audience(self, *, expect_private: bool) -> Audience:
        """No answer from Telegram counts as a no, so a no that would cost something is checked again."""
        audience = await self._hub.audience(self._address)
        if audience.is_private or not expect_private:
            return audience
        await anyio.sleep(SECOND_LOOK_SECONDS)
        return await self._hub.audience(self._address)

    async def _take_back(self) -> None:
        hub = self._hub
        kept = await hub.patiently(hub.ledger.kept_aside, self._address)
        if kept is None:
            return
        if not self._is_stale(kept):
            await self.forget()
            self._memory = kept
            await self.remember()
            await hub.say(self._address, setbacks.PRIVATE_AGAIN)
        await hub.patiently(hub.ledger.drop_aside, self._address)

    def _is_stale(self, memory: Memory) -> bool:
        return 0 < self._hub.config.stale_resume_hours * 3600 < time.time() - memory.active

    async def _for_readers(self, text: str, written_for: Audience) -> str:
        """Someone may have joined during the turn."""
        hub = self._hub
        if not (text and written_for.is_private) or (await self._audience(expect_private=True)).is_private:
            return text
        await hub.deliver(hub.owner, f"{setbacks.DIVERTED}\n\n{text}")
        return setbacks.SENT_IN_PRIVATE

    @asynccontextmanager
    async def _trying(self, batch: Sequence[Entry]) -> AsyncIterator[None]:
        count_try = self._hub.ledger.count_try
        try:
            await self._hub.patiently(count_try, batch, under_way=True)
            yield
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True), suppress(DatabaseError):
                await in_thread(count_try, batch, under_way=False)
            raise

    async def _try(self, heard: Sequence[Heard], audience: Audience, *, again: bool) -> Reply:
        hub, line = self._hub, self._line
        session = await line.open(self._memory.session_id, audience, is_follow_up=not heard)
        if not session.alive and self._memory.session_id:
            session = await line.open(None, audience)
            # If a new one will not start either, the fault is not the old conversation's.
            if session.alive:
                self._wipe()
                await hub.say(self._address, setbacks.LOST)
        unseen = await hub.patiently(news.unseen, hub, self._address, audience, self._memory)
        prompt = briefing.prompt_for(hub, heard, audience, unseen, revised=line.take_revision(), again=again)
        stored = self._memory.session_id
        self._memory = replace(self._memory, session_id=session.session_id or stored, active=time.time())
        # After a kill, the next try has to see what this one did, and for whom.
        await self.remember()
        async with self._recording(audience):
            reply = await line.turn(prompt)
        self._memory = replace(self._memory, active=time.time())
        if reply.outcome is Outcome.ANSWERED:
            self._memory = replace(self._memory, news=unseen.last_id)
        return reply

    @asynccontextmanager
    async def _recording(self, audience: Audience) -> AsyncIterator[None]:
        author = Author("chat", self._address.chat_id, is_private=audience.is_private)
        stack = ExitStack()
        try:
            await self._hub.patiently(lambda: stack.enter_context(recording(self._hub.config, author)))
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await in_thread(stack.close)

    async def _pause(self, batch: Sequence[Entry], seconds: float) -> None:
        """By the wall clock, which runs on while the machine sleeps. Its seat is free meanwhile."""
        await self._hub.patiently(self._hub.ledger.count_try, batch, under_way=False)
        await self._line.close()
        await self.remember()
        self.is_paused, until = True, time.time() + seconds
        try:
            while (left := until - time.time()) > 0:
                await anyio.sleep(min(left, 60))
        finally:
            self.is_paused = False

    def _wipe(self) -> None:
        self._counted_usd = self._line.meter.spent_usd
        self._line.approvals = Approvals()
        self._memory = replace(self._memory, session_id=None, cost_usd=0.0)
