"""One chat or topic: its messages wait here, and are answered in order."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from itertools import takewhile

import anyio

from leopold_driver.leo.chat import briefing, hearing, setbacks
from leopold_driver.leo.chat.approvals import Approvals
from leopold_driver.leo.chat.asking import Questions
from leopold_driver.leo.chat.briefing import Heard
from leopold_driver.leo.chat.hub import Hub, in_thread, log
from leopold_driver.leo.chat.ledger import Entry, Memory
from leopold_driver.leo.chat.line import Line
from leopold_driver.leo.chat.seats import Seats
from leopold_driver.session import Outcome, Reply
from leopold_driver.telegram import Address
from leopold_driver.text import counted

IDLE_SECONDS = 30 * 60.0
_ALBUM_SECONDS = 1.0
_FAULT_SECONDS = 1.0
_LARGEST_BATCH = 50
_IDLE, _WORKING = "Idle", "Working"


class Conversation:
    def __init__(self, hub: Hub, address: Address, questions: Questions, seats: Seats) -> None:
        self.address = address
        self.runs: dict[anyio.CancelScope, str] = {}
        """The tasks that /run has started from here."""

        self._hub = hub
        self._questions = questions
        self._seats = seats
        self._line = Line(hub, address, questions, seats)
        self._memory = Memory()
        self._counted_usd = 0.0
        self._queue: list[Entry] = []
        self._resets: set[int] = set()
        """Which of the queue are /new."""

        self._batch: list[Entry] = []
        """What the turn under way is to answer."""

        self._state = _IDLE
        self._stopped = False
        self._follow_ups = 0

    @property
    def state(self) -> str:
        if self._line.asking:
            return "Waiting for your answer"
        return _WORKING if self.runs and self._state == _IDLE else self._state

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def hear(self, entry: Entry) -> None:
        message = entry.message
        if hearing.is_own_words(message) and self._questions.take_text(self.address, message.text):
            self._batch.append(entry)
        else:
            self._queue.append(entry)
            self._questions.point_to_buttons(self.address)
            self._hub.watch.notify()

    def start_afresh(self, command: Entry) -> None:
        """In its turn, so that what was said before it is answered in the old conversation."""
        self._resets.add(command.number)
        self._queue.append(command)
        self._hub.watch.notify()

    async def stop(self, command: Entry) -> None:
        dropped = [entry for entry in self._queue if entry.number not in self._resets]
        self._queue = [entry for entry in self._queue if entry.number in self._resets]
        batch, self._batch = self._batch, []
        busy = self._state != _IDLE
        active = busy or dropped or self._line.used_tools or self.runs
        text = "Stopped." if active else "There was nothing to stop."
        while self.runs:
            scope, name = self.runs.popitem()
            scope.cancel()
            text += f" The run of `{name}` is ended."
        if busy and dropped:
            text += f" I also dropped {counted(len(dropped), 'queued message')}."
        self._stopped |= busy or self._line.used_tools
        self._hub.watch.notify()
        await self._hub.answer([command, *batch, *dropped], text)

    async def run(self) -> None:
        try:
            with self._hub.surviving("Recalling a conversation"):
                self._memory = await in_thread(self._hub.ledger.memory, self.address)
            while True:
                with self._hub.surviving("A conversation"):
                    await self._step()
                    continue
                await anyio.sleep(_FAULT_SECONDS)
        finally:
            await self._line.close()

    async def _step(self) -> None:
        if self._stopped:
            # Closing is what ends the commands that the agent left running.
            self._stopped = False
            await self._line.close()
            await self._remember()
        elif not self._queue:
            if await self._rest():
                self._follow_ups += 1
                await self._work([])
        elif self._queue[0].number in self._resets:
            command = self._queue.pop(0)
            self._resets.remove(command.number)
            await self._forget()
            await self._hub.answer([command], "This is a new conversation.", memory=self._memory)
        else:
            self._follow_ups = 0
            await self._let_albums_arrive()
            if not self._stopped and (batch := self._next_batch()):
                self._line.begin(batch[0].number)
                await self._work(batch)

    async def _rest(self) -> bool:
        """Wait for something to do. True if that is to tell the owner of background work that has ended."""
        line, seats, watch = self._line, self._seats, self._hub.watch
        if line.session:
            seats.mark(line, idle=True)
            with watch.unless(lambda: self._queue or self._stopped or seats.is_wanted(line)):
                if not line.used_tools:
                    await anyio.sleep(IDLE_SECONDS)
                elif await line.session.wait_for_jobs(IDLE_SECONDS):
                    seats.mark(line, idle=False)
                    return self._follow_ups < briefing.MOST_FOLLOW_UPS
            if self._queue:
                seats.mark(line, idle=False)
                return False
        await line.close()
        await watch.until(lambda: self._queue or self._stopped)
        return False

    async def _let_albums_arrive(self) -> None:
        """Each picture of an album comes as a message of its own."""
        last = None
        while self._queue and self._queue[-1] is not last and (last := self._queue[-1]).message.album:
            await anyio.sleep(_ALBUM_SECONDS)

    def _next_batch(self) -> list[Entry]:
        plain = takewhile(lambda e: e.number not in self._resets and not _is_suspect(e), self._queue)
        alone = [entry for entry in self._queue[:1] if _is_suspect(entry)]
        batch = alone or list(plain)[:_LARGEST_BATCH]
        del self._queue[: len(batch)]
        return batch

    async def _work(self, batch: list[Entry]) -> None:
        hub, text = self._hub, ""
        self._batch, self._state = list(batch), _WORKING
        try:
            with hub.watch.unless(lambda: self._stopped):
                async with self._seats.quarantine if any(map(_is_suspect, batch)) else nullcontext():
                    text = await self._converse(batch)
        except Exception as error:
            log.error("A turn failed: %s", hub.explain(error))
            text = setbacks.fault(hub.explain(error))
            await self._line.close()
        answered, self._batch, self._state = self._batch, [], _IDLE
        self._count()
        if answered:
            await hub.answer(answered, text, memory=self._memory)
        elif text and not self._stopped:
            await hub.say(self.address, text)
            await self._remember()

    async def _converse(self, batch: Sequence[Entry]) -> str:
        hub, config = self._hub, self._hub.config
        stale = 0 < config.stale_resume_hours * 3600 < time.time() - self._memory.active
        if stale and self._memory.session_id:
            await self._forget()
            await hub.say(self.address, setbacks.STALE)
        fresh = self._memory.session_id is None
        heard: list[Heard] | None = None
        earlier: list[Outcome] = []
        while True:
            async with self._line.working(), self._trying(batch):
                heard = await briefing.gather(hub, batch) if heard is None else heard
                if batch and not heard:
                    return ""
                reply = await self._try(heard, again=bool(earlier) or any(entry.tries for entry in batch))
            if reply.outcome is not Outcome.ANSWERED:
                log.warning("A turn ended as %s: %s", reply.outcome, reply.detail)
            retry = setbacks.retry_for(reply, earlier, fresh=fresh, now=time.time(), zone=config.timezone)
            if reply.outcome is Outcome.CONTEXT_FULL:
                await self._forget()
            elif reply.outcome is Outcome.NO_LOGIN:
                await self._line.close()  # Only a new process reads the login again.
            if retry is None:
                return setbacks.in_words(reply, asked=bool(batch))
            earlier.append(reply.outcome)
            if retry.notice:
                await hub.say(self.address, retry.notice)
            await self._pause(retry.seconds)

    @asynccontextmanager
    async def _trying(self, batch: Sequence[Entry]) -> AsyncIterator[None]:
        count_try = self._hub.ledger.count_try
        try:
            await in_thread(count_try, batch, under_way=True)
            yield
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await in_thread(count_try, batch, under_way=False)
            raise

    async def _try(self, heard: Sequence[Heard], *, again: bool) -> Reply:
        hub, line = self._hub, self._line
        session = await line.open(self._memory.session_id)
        if not session.alive and self._memory.session_id:
            session = await line.open(None)
            # If a new one will not start either, the fault is not the old conversation's.
            if session.alive:
                self._wipe()
                await hub.say(self.address, setbacks.LOST)
        prompt, news = await briefing.prompt_for(hub, self.address, heard, self._memory, again=again)
        stored = self._memory.session_id
        self._memory = replace(self._memory, session_id=session.session_id or stored, active=time.time())
        if self._memory.session_id != stored:
            await self._remember()  # After a kill, the next try has to see what this one did.
        reply = await line.turn(prompt)
        told = reply.outcome is Outcome.ANSWERED
        self._memory = replace(self._memory, active=time.time(), news=news if told else self._memory.news)
        return reply

    async def _pause(self, seconds: float) -> None:
        """By the wall clock, which runs on while the machine sleeps. Its seat is free meanwhile."""
        await in_thread(self._hub.ledger.count_try, self._batch, under_way=False)
        await self._line.close()
        await self._remember()
        self._state, until = "Waiting to try again", time.time() + seconds
        while (left := until - time.time()) > 0:
            await anyio.sleep(min(left, 60))
        self._state = _WORKING

    def _count(self) -> None:
        spent, self._counted_usd = self._line.spent_usd - self._counted_usd, self._line.spent_usd
        self._memory = replace(self._memory, cost_usd=self._memory.cost_usd + spent)

    async def _remember(self) -> None:
        self._count()
        await in_thread(self._hub.ledger.remember, self.address, self._memory)

    async def _forget(self) -> None:
        await self._line.close()
        self._wipe()

    def _wipe(self) -> None:
        self._count()
        self._line.approvals = Approvals()
        self._memory = replace(self._memory, session_id=None, cost_usd=0.0)


def _is_suspect(entry: Entry) -> bool:
    return entry.tries >= setbacks.MOST_DEATHS - 1
