"""One chat or topic: its messages wait here, and are answered in order."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

import anyio

from leopold_driver.database import DatabaseError
from leopold_driver.leo.assistant import archiving, setbacks
from leopold_driver.leo.assistant.history import History
from leopold_driver.leo.assistant.host import in_thread, log
from leopold_driver.leo.assistant.kept_session import KeptSession
from leopold_driver.leo.assistant.process_pool import ProcessPool
from leopold_driver.leo.assistant.turns import Answer, Turns
from leopold_driver.leo.chat.buttons import going_on
from leopold_driver.leo.chat.buttons.asking import Questions
from leopold_driver.leo.chat.commands import parsing
from leopold_driver.leo.chat.groups import addressing
from leopold_driver.leo.chat.groups.overheard import Overheard
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import briefing, voice_notes
from leopold_driver.leo.chat.incoming.archiving import by_key
from leopold_driver.leo.chat.incoming.backlog import Backlog, is_suspect
from leopold_driver.leo.chat.incoming.request import TelegramRequest
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.place import TelegramPlace
from leopold_driver.leo.handover import saving
from leopold_driver.session import Session
from leopold_driver.telegram import Address, Button, Message, User
from leopold_driver.text import counted

IDLE_SECONDS = 30 * 60.0
_FAULT_SECONDS = 1.0
_ANSWER_SECONDS = 180
_NEW = "This is a new conversation."


class Conversation:
    def __init__(self, hub: Hub, address: Address, questions: Questions, pool: ProcessPool) -> None:
        self.address = address
        self.runs: dict[anyio.CancelScope, str] = {}
        """The tasks that /run has started from here."""

        self.overheard = Overheard()
        self._hub = hub
        self._questions = questions
        self._pool = pool
        self._place = TelegramPlace(hub, address, questions)
        self._kept = KeptSession(hub, self._place, pool)
        self._history = History(hub, self._place, self._kept)
        self._turns = Turns(hub, self._place, self._kept, self._history)
        self._backlog = Backlog()
        self._batch: list[Entry] = []
        """What the turn under way is to answer."""

        self._asked: dict[User | None, float] = {}
        """Whom the last reply put a question to, and until when their next message counts as the answer."""

        self._busy = False
        self._stopped = False
        self._follow_ups = 0
        self._may_owe_news = False

    @property
    def state(self) -> str:
        if self._kept.consent.is_asking:
            return "Waiting for your answer"
        if self._turns.is_paused:
            return "Waiting to try again"
        return "Working" if self.is_working else "Idle"

    @property
    def is_working(self) -> bool:
        """Whether something is under way that will end by itself."""
        is_waiting = self._kept.consent.is_asking or self._turns.is_paused
        return bool(self.runs) or (self._busy and not is_waiting)

    @property
    def waiting(self) -> int:
        return len(self._backlog)

    def hear(self, entry: Entry) -> None:
        self._asked.pop(entry.message.sender, None)
        if self._take_answer(entry):
            return
        self._backlog.add(replace(entry, overheard=self.overheard.take(entry.message.time)))
        self._questions.point_to_buttons(self.address)
        self._hub.watch.notify()

    def awaits_answer(self, message: Message) -> bool:
        """Whether the last reply ended in a question to this sender."""
        is_in_time = time.time() < self._asked.get(message.sender, 0)
        return is_in_time and addressing.could_be_answer(message)

    def take_unaddressed_answer(self, entry: Entry) -> bool:
        """Whether a question with buttons took it. Only someone whom the turn is for can answer so."""
        is_asked = any(each.message.sender == entry.message.sender for each in self._batch)
        return is_asked and addressing.could_be_answer(entry.message) and self._take_answer(entry)

    def _take_answer(self, entry: Entry) -> bool:
        message = entry.message
        if voice_notes.is_own_speech(message) and self._questions.awaits_text(self.address):
            self._backlog.add(entry)
            self._hub.start("Listening to an answer", partial(self._hear_spoken_answer, entry))
            return True
        if not (parsing.is_own_words(message) and self._questions.take_text(message)):
            return False
        self._batch.append(entry)
        return True

    async def _hear_spoken_answer(self, entry: Entry) -> None:
        """It waits in line meanwhile, so /stop drops it, and it gets a turn if the question closes first."""
        spoken = None
        with self._hub.watch.unless(lambda: entry not in self._backlog):
            spoken = await voice_notes.as_typed(self._hub, entry, entry.message)
        if entry not in self._backlog:
            return
        message = spoken or entry.message
        if not message.text:
            self._backlog.remove(entry)
            await self._hub.answer([entry])
        elif self._questions.take_text(message):
            self._backlog.remove(entry)
            self._batch.append(replace(entry, event=message))

    def start_afresh(self, command: Entry, words: str) -> None:
        """In its turn, so that what was said before it is answered in the old conversation."""
        self.overheard.clear()
        self._asked.clear()
        self._backlog.add_reset(command, words)
        self._hub.watch.notify()

    async def stop(self, command: Entry, on_their_way: Sequence[Entry]) -> None:
        dropped = [*self._backlog.drop_messages(), *on_their_way]
        batch, self._batch = self._batch, []
        active = self._busy or dropped or self._kept.used_tools or self.runs
        text = "Stopped." if active else "There was nothing to stop."
        while self.runs:
            scope, name = self.runs.popitem()
            scope.cancel()
            text += f" The run of `{name}` is ended."
        if self._busy and dropped:
            text += f" I also dropped {counted(len(dropped), 'queued message')}."
        self._stopped |= self._busy or self._kept.used_tools
        self._hub.watch.notify()
        await self._hub.answer([command, *batch, *dropped], text)

    async def run(self) -> None:
        try:
            with self._hub.surviving("Recalling a conversation"):
                await self._history.recall()
            while True:
                with self._hub.surviving("A conversation"):
                    await self._step()
                    continue
                await anyio.sleep(_FAULT_SECONDS)
        finally:
            await self._kept.close_for_good()

    async def _step(self) -> None:
        if self._stopped:
            # Closing is what ends the commands that the agent left running.
            self._stopped = False
            await self._kept.close()
            await self._history.remember()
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
                self._place.begin(batch)
                await self._work(batch)

    async def _reset(self, command: Entry, has_words: bool) -> None:
        if not has_words:
            async with self._history.starting_afresh(self._is_awaited):
                await self._hub.answer([command], _NEW, memory=self._history.memory)
        # After a kill, the stored conversation is already the new one.
        elif not command.tries:
            async with self._history.starting_afresh(self._is_awaited):
                await self._history.remember()
                await self._hub.say(self.address, _NEW, key=f"chat:{command.number}:new")

    def _is_awaited(self) -> bool:
        return bool(self._backlog) or self._stopped or self._pool.is_wanted(self._kept)

    async def _rest(self) -> bool:
        """Wait for something to do. True if that is to tell the owner of background work that has ended."""
        kept, pool, watch = self._kept, self._pool, self._hub.watch
        if kept.session:
            pool.mark(kept, idle=True)
            wants_saving = self._history.wants_saving
            seconds = min(saving.QUIET_SECONDS, IDLE_SECONDS) if wants_saving else IDLE_SECONDS
            with watch.unless(self._is_awaited):
                if not kept.used_tools:
                    await anyio.sleep(seconds)
                elif await self._wait_for_jobs(kept.session, seconds):
                    pool.mark(kept, idle=False)
                    return self._follow_ups < briefing.MOST_FOLLOW_UPS
            is_saving = wants_saving and not self._is_awaited()
            if is_saving:
                await self._history.save(self._is_awaited)
            if self._backlog or (is_saving and not self._is_awaited()):
                pool.mark(kept, idle=False)
                return False
        await kept.close()
        await watch.until(lambda: self._backlog or self._stopped)
        return False

    async def _wait_for_jobs(self, session: Session, seconds: float) -> bool:
        """A job may have ended already, while the last answer was being sent."""
        seen = self._may_owe_news and await session.has_loose_ends()
        have_ended = await session.wait_for_jobs(seconds, seen=seen)
        if have_ended:
            self._may_owe_news = False
        return have_ended

    async def _work(self, batch: list[Entry]) -> None:
        hub, answer = self._hub, Answer()
        self._batch, self._busy = list(batch), True
        try:
            with hub.watch.unless(lambda: self._stopped):
                async with self._pool.quarantine if any(map(is_suspect, batch)) else nullcontext():
                    answer = await self._turns.take(TelegramRequest(hub, batch))
        except Exception as error:
            log.error("A turn failed: %s", hub.explain(error))
            answer = Answer(setbacks.fault(hub.explain(error)))
            await self._kept.close()
        text, buttons = answer.text, await self._offer_to_go_on(answer)
        answered, self._batch, self._busy = self._batch, [], False
        self._may_owe_news = not answer.has_failed
        self._asked.clear()
        if addressing.ends_in_question(text):
            self._asked = {each.message.sender: time.time() + _ANSWER_SECONDS for each in answered}
        if answered:
            await hub.answer(answered, text, buttons=buttons, memory=self._history.memory)
        elif text and not self._stopped:
            await hub.deliver(self.address, text, buttons)
            await self._history.remember()
        typed_answers = [entry.message for entry in answered[len(batch) :]]
        await archiving.keep(hub, by_key(hub.config, typed_answers, self._history.memory))
        await self._history.wind_up(self._is_awaited)

    async def _offer_to_go_on(self, answer: Answer) -> list[Button]:
        if not answer.may_go_on:
            return []
        askers = [asker.id for asker in self._place.askers]
        session_id = self._history.memory.session_id
        # The answer is paid for, and goes out even if the database cannot be written.
        with suppress(DatabaseError):
            return [await in_thread(going_on.offer, self._hub.config, self.address, session_id, askers)]
        return []
