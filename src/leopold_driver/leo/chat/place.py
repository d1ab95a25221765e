"""A Telegram chat or topic, as the assistant's `Place`."""

import hashlib
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import anyio

from leopold_driver.errors import UsageError
from leopold_driver.leo.assistant.draft import Draft
from leopold_driver.leo.assistant.host import SOURCE
from leopold_driver.leo.chat.buttons.asking import Questions
from leopold_driver.leo.chat.display import Display
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming.briefing import MOST_FOLLOW_UPS
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.sendable import Sendable
from leopold_driver.leo.reminders import AskOwner, reminder_tools
from leopold_driver.prompts import render
from leopold_driver.session import OwnTool, Question
from leopold_driver.telegram import Address, TelegramError, Unreachable, User

OUTAGE_PAUSE = 3.0


class TelegramPlace:
    longest_pause = math.inf

    def __init__(self, hub: Hub, address: Address, questions: Questions) -> None:
        self.address = address
        self.askers: list[User] = []
        self._hub = hub
        self._questions = questions
        self._display = Display(hub, address, Draft())
        self._turn = 0

    def begin(self, batch: Sequence[Entry]) -> None:
        """Say whose messages the next turn, and any about its background work, are for."""
        self._turn = batch[0].number
        senders = dict.fromkeys(entry.message.sender for entry in batch)
        self.askers = [sender for sender in senders if sender]

    async def audience(self) -> Audience:
        """An outage is waited out, or the owner's own group would be taken for a shared one."""
        while True:
            audience = await self._hub.audience(self.address)
            if audience.is_private or not self.address.is_group or await self._is_reachable():
                return audience
            await anyio.sleep(OUTAGE_PAUSE)

    async def _is_reachable(self) -> bool:
        try:
            await self._hub.client.me()
        except TelegramError as error:
            return not isinstance(error, Unreachable)
        return True

    def guide(self, audience: Audience) -> str:
        return render("leo_chat_system", follow_ups=MOST_FOLLOW_UPS, audience=audience)

    async def say(self, notice: str) -> None:
        await self._hub.say(self.address, notice)

    async def say_in_private(self, text: str) -> None:
        await self._hub.deliver(self._hub.owner, text)

    async def choose(self, text: str, labels: Sequence[str]) -> str | None:
        askers = ", ".join(f"user {asker.id} ({asker.name})" for asker in self.askers)
        with self._display.pausing():
            return await self._questions.choose(self.address, text, labels, askers)

    async def ask(self, question: Question) -> str | None:
        with self._display.pausing():
            return await self._questions.relay(self.address, question)

    @asynccontextmanager
    async def showing(self, draft: Draft) -> AsyncIterator[None]:
        self._display = Display(self._hub, self.address, draft)
        async with self._display.showing():
            yield

    async def give_file(self, file: Sendable, written_for: Audience) -> str:
        if written_for.is_private and not (await self.audience()).is_private:
            raise UsageError("Others may be able to read this chat now. The owner can ask in private.")
        await self._hub.patiently(self._queue, file)
        self._hub.wake_sender()
        return "It is on its way."

    def _queue(self, file: Sendable) -> None:
        # By the turn, so that one which is taken again does not send a file again.
        key = f"chat:{self._turn}:file:{hashlib.sha256(bytes(file.path) + file.content).hexdigest()}"
        file.queue(self._hub.outbox, self.address, source=SOURCE, key=key)

    def reminder_tools(self, audience: Audience, ask_owner: AskOwner) -> list[OwnTool]:
        return reminder_tools(self._hub.load, self.address, audience, ask_owner)
