"""One chat or topic: its messages wait here, and are answered in order."""

from contextlib import nullcontext

import anyio

from leopold_driver.leo.chat import briefing, hearing, setbacks
from leopold_driver.leo.chat.asking import Questions
from leopold_driver.leo.chat.backlog import Backlog, is_suspect
from leopold_driver.leo.chat.hub import Hub, log
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.line import Line
from leopold_driver.leo.chat.seats import Seats
from leopold_driver.leo.chat.turns import Turns
from leopold_driver.telegram import Address
from leopold_driver.text import counted

IDLE_SECONDS = 30 * 60.0
_FAULT_SECONDS = 1.0
_NEW = "This is a new conversation."


class Conversation:
    def __init__(self, hub: Hub, address: Address, questions: Questions, seats: Seats) -> None:
        self.address = address
        self.runs: dict[anyio.CancelScope, str] = {}
        """The tasks that /run has started from here."""

        self._hub = hub
        self._questions = questions
        self._seats = seats
        self._line = Line(hub, address, questions, seats)
        self._turns = Turns(hub, address, self._line)
        self._backlog = Backlog()
        self._batch: list[Entry] = []
        """What the turn under way is to answer."""

        self._busy = False
        self._stopped = False
        self._follow_ups = 0

    @property
    def state(self) -> str:
        if self._line.asking:
            return "Waiting for your answer"
        if self._turns.is_paused:
            return "Waiting to try again"
        return "Working" if self.is_working else "Idle"

    @property
    def is_working(self) -> bool:
        """Whether something is under way that will end by itself."""
        is_waiting = self._line.asking or self._turns.is_paused
        return bool(self.runs) or (self._busy and not is_waiting)

    @property
    def waiting(self) -> int:
        return len(self._backlog)

    def hear(self, entry: Entry) -> None:
        message = entry.message
        if hearing.is_own_words(message) and self._questions.take_text(self.address, message.text):
            self._batch.append(entry)
        else:
            self._backlog.add(entry)
            self._questions.point_to_buttons(self.address)
            self._hub.watch.notify()

    def start_afresh(self, command: Entry, words: str) -> None:
        """In its turn, so that what was said before it is answered in the old conversation."""
        self._backlog.add_reset(command, words)
        self._hub.watch.notify()

    async def stop(self, command: Entry) -> None:
        dropped = self._backlog.drop_messages()
        batch, self._batch = self._batch, []
        active = self._busy or dropped or self._line.used_tools or self.runs
        text = "Stopped." if active else "There was nothing to stop."
        while self.runs:
            scope, name = self.runs.popitem()
            scope.cancel()
            text += f" The run of `{name}` is ended."
        if self._busy and dropped:
            text += f" I also dropped {counted(len(dropped), 'queued message')}."
        self._stopped |= self._busy or self._line.used_tools
        self._hub.watch.notify()
        await self._hub.answer([command, *batch, *dropped], text)

    async def run(self) -> None:
        try:
            with self._hub.surviving("Recalling a conversation"):
                await self._turns.recall()
            while True:
                with self._hub.surviving("A conversation"):
                    await self._step()
                    continue
                await anyio.sleep(_FAULT_SECONDS)
        finally:
            try:
                await self._line.close()
            finally:
                await self._line.meter.record_in_parting()

    async def _step(self) -> None:
        if self._stopped:
            # Closing is what ends the commands that the agent left running.
            self._stopped = False
            await self._line.close()
            await self._turns.remember()
        elif not self._backlog:
            if await self._rest():
                self._follow_ups += 1
                await self._work([])
        elif reset := self._backlog.take_reset():
            await self._reset(*reset)
        else:
            self._follow_ups = 0
            await self._backlog.let_sequels_arrive()
            if not self._stopped and (batch := self._backlog.take_batch()):
                self._line.begin(batch)
                await self._work(batch)

    async def _reset(self, command: Entry, has_words: bool) -> None:
        if not has_words:
            await self._turns.start_afresh()
            await self._hub.answer([command], _NEW, memory=self._turns.memory)
        # After a kill, the stored conversation is already the new one.
        elif not command.tries:
            await self._turns.start_afresh()
            await self._turns.remember()
            await self._hub.say(self.address, _NEW, key=f"chat:{command.number}:new")

    async def _rest(self) -> bool:
        """Wait for something to do. True if that is to tell the owner of background work that has ended."""
        line, seats, watch = self._line, self._seats, self._hub.watch
        if line.session:
            seats.mark(line, idle=True)
            with watch.unless(lambda: self._backlog or self._stopped or seats.is_wanted(line)):
                if not line.used_tools:
                    await anyio.sleep(IDLE_SECONDS)
                elif await line.session.wait_for_jobs(IDLE_SECONDS):
                    seats.mark(line, idle=False)
                    return self._follow_ups < briefing.MOST_FOLLOW_UPS
            if self._backlog:
                seats.mark(line, idle=False)
                return False
        await line.close()
        await watch.until(lambda: self._backlog or self._stopped)
        return False

    async def _work(self, batch: list[Entry]) -> None:
        hub, text = self._hub, ""
        self._batch, self._busy = list(batch), True
        try:
            with hub.watch.unless(lambda: self._stopped):
                async with self._seats.quarantine if any(map(is_suspect, batch)) else nullcontext():
                    text = await self._turns.take(batch)
        except Exception as error:
            log.error("A turn failed: %s", hub.explain(error))
            text = setbacks.fault(hub.explain(error))
            await self._line.close()
        answered, self._batch, self._busy = self._batch, [], False
        if answered:
            await hub.answer(answered, text, memory=self._turns.memory)
        elif text and not self._stopped:
            await hub.deliver(self.address, text)
            await self._turns.remember()
