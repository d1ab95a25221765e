"""Each update to whatever deals with it. Nothing here waits for Telegram or for a model."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio

from leopold_driver.leo import drives
from leopold_driver.leo.chat import commands, display, hearing, setbacks
from leopold_driver.leo.chat.asking import Questions
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hearing import Command
from leopold_driver.leo.chat.hub import Hub, in_thread, log
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.seats import Seats
from leopold_driver.telegram import Address, Press, Refused, TelegramError

_READABLE = ("text", "photo", "document")
_GREETING_PAUSE = 30


class Router:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._questions = Questions(hub)
        self._seats = Seats(hub.watch)
        self._conversations: dict[Address, Conversation] = {}
        self._username = ""

    async def resume(self) -> None:
        """Take up what the last process left."""
        hub = self._hub
        hub.start("Filling the bot's menu", self._greet)
        for chat_id, message_id in await in_thread(hub.ledger.previews):
            hub.start("Removing a preview", partial(display.remove_preview, hub, chat_id, message_id))
        for entry, reply in await in_thread(hub.ledger.unfinished):
            if reply:
                await hub.pass_on(entry, reply)
            elif entry.tries >= setbacks.MOST_DEATHS:
                log.error("Gave up on update %s, after %s tries that ended Leo.", entry.number, entry.tries)
                await hub.answer([entry], setbacks.given_up(entry))
            else:
                await self.route(entry)

    async def _greet(self) -> None:
        while True:
            with suppress(TelegramError):
                self._username = (await self._hub.client.me()).username
                with suppress(Refused):
                    await self._hub.client.set_commands(commands.MENU)
                return
            await anyio.sleep(_GREETING_PAUSE)

    async def route(self, entry: Entry) -> None:
        await self._owning_up(entry, partial(self._route, entry))

    async def _owning_up(self, entry: Entry, work: Callable[[], Awaitable[None]]) -> None:
        with self._hub.surviving("Handling an update"):
            try:
                await work()
            except Exception as error:
                await self._hub.answer([entry], setbacks.fault(self._hub.explain(error)))
                raise

    def _aside(self, entry: Entry, work: Callable[[], Awaitable[None]]) -> None:
        async def counted() -> None:
            await in_thread(self._hub.ledger.count_try, [entry], under_way=True)
            await work()

        self._hub.start("Handling an update", partial(self._owning_up, entry, counted))

    async def _route(self, entry: Entry) -> None:
        hub, event = self._hub, entry.event
        if isinstance(event, Press):
            await self._press(entry, event)
        elif (command := hearing.command_in(event)) and (
            command.name in commands.KNOWN or not command.argument or command.bot
        ):
            await self._command(entry, command)
        elif event.kind not in _READABLE:
            await hub.answer([entry], setbacks.unreadable(event.kind))
        elif answer := await self._as_answer_to_a_drive(entry):
            await hub.answer([entry], answer)
        else:
            self._conversation(entry.address).hear(entry)

    async def _as_answer_to_a_drive(self, entry: Entry) -> str | None:
        message = entry.message
        if not (message.reply_to and hearing.is_own_words(message)):
            return None
        chat_id = message.address.chat_id
        return await in_thread(drives.reply, self._hub.config, chat_id, message.reply_to.id, message.text)

    async def _command(self, entry: Entry, command: Command) -> None:
        if command.bot and self._username and command.bot.lower() != self._username.lower():
            await self._hub.answer([entry])
            return
        conversation = self._conversation(entry.address)
        if command.name == "stop":
            await conversation.stop(entry)
        elif command.name == "new":
            conversation.start_afresh(entry)
        else:
            self._aside(entry, partial(commands.carry_out, self._hub, entry, command, conversation))

    async def _press(self, entry: Entry, press: Press) -> None:
        hub, note = self._hub, ""

        async def pass_to_the_drive() -> None:
            await hub.answer([entry], await in_thread(drives.press, hub.config, press.data))

        if press.data.startswith(drives.DRIVE_PREFIX):
            self._aside(entry, pass_to_the_drive)
        else:
            note = self._questions.press(press)
            await hub.answer([entry])
        hub.start("Acknowledging a press", partial(hub.client.answer_press, press.id, note))

    def _conversation(self, address: Address) -> Conversation:
        if address not in self._conversations:
            conversation = Conversation(self._hub, address, self._questions, self._seats)
            self._conversations[address] = conversation
            self._hub.start("A conversation", conversation.run)
        return self._conversations[address]
