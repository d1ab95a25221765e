"""Each update to whatever deals with it. Nothing here waits for Telegram or for a model."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio

from leopold_driver.database import DatabaseCorruptError
from leopold_driver.leo import drives
from leopold_driver.leo.chat import briefing, commands, display, hearing, setbacks
from leopold_driver.leo.chat.asking import Questions
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.hearing import Command
from leopold_driver.leo.chat.hub import Hub, in_thread, log
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.seats import Seats
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.telegram import Address, Message, Press, Refused, TelegramError

_OWNERS_ALONE = "Only the owner can answer or stop a drive."
_GREETING_PAUSE = 30


class Router:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._questions = Questions(hub)
        self._seats = Seats(hub.watch)
        self._conversations: dict[Address, Conversation] = {}

    @property
    def is_working(self) -> bool:
        return any(conversation.is_working for conversation in self._conversations.values())

    async def resume(self) -> None:
        """Take up what the last process left."""
        self._hub.start("Filling the bot's menu", self._greet)
        with suppress(DatabaseCorruptError):  # It is noted, and the chat waits for its repair.
            await self._resume()

    async def _resume(self) -> None:
        hub = self._hub
        for chat_id, message_id in await hub.patiently(hub.ledger.previews):
            hub.start("Removing a preview", partial(display.remove_preview, hub, chat_id, message_id))
        for entry, reply in await hub.patiently(hub.ledger.unfinished):
            if reply:
                await hub.answer([entry], reply)
            elif entry.tries >= setbacks.MOST_DEATHS:
                log.error("Gave up on update %s, after %s tries that ended Leo.", entry.number, entry.tries)
                await hub.answer([entry], setbacks.given_up(entry))
            else:
                await self.route(entry)

    async def _greet(self) -> None:
        while True:
            with suppress(TelegramError):
                await self._hub.identity()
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
            await self._hub.patiently(self._hub.ledger.count_try, [entry], under_way=True)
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
        elif not briefing.is_readable(event):
            await hub.answer([entry], setbacks.unreadable(event.kind))
        elif question := await self._drives_question(event):
            await self._tell_drive(entry, partial(drives.answer, question, event.text))
        else:
            self._conversation(entry.address).hear(entry)

    async def _drives_question(self, message: Message) -> drives.Subject | None:
        if not (message.reply_to and hearing.is_own_words(message)):
            return None
        return await self._hub.patiently(
            drives.question_in, self._hub.config, message.address.chat_id, message.reply_to.id
        )

    async def _tell_drive(self, entry: Entry, errand: Callable[[], str]) -> None:
        """Aside, since a drive can take over a minute to answer."""

        async def pass_on() -> None:
            await self._hub.answer([entry], await in_thread(errand))

        sender = entry.event.sender
        if sender and is_owner(self._hub.config, sender.id):
            self._aside(entry, pass_on)
        else:
            await self._hub.answer([entry], _OWNERS_ALONE)

    async def _command(self, entry: Entry, command: Command) -> None:
        me = self._hub.me
        if command.bot and me and command.bot.lower() != me.username.lower():
            await self._hub.answer([entry])
            return
        conversation = self._conversation(entry.address)
        if command.name == "stop":
            await conversation.stop(entry)
        elif command.name == "new":
            conversation.start_afresh(entry, command.argument)
        elif command.name == "run":
            if run := await commands.prepare_run(self._hub, entry, command.argument, conversation):
                self._aside(entry, run)
        else:
            self._aside(entry, partial(commands.carry_out, self._hub, entry, command, conversation))

    async def _press(self, entry: Entry, press: Press) -> None:
        hub, note = self._hub, ""
        if press.data.startswith(drives.DRIVE_PREFIX):
            await self._tell_drive(entry, partial(drives.press, hub.config, press.data))
        elif not await commands.press(hub, entry, press):
            note = self._questions.press(press)
            await hub.answer([entry])
        hub.start("Acknowledging a press", partial(hub.client.answer_press, press.id, note))

    def _conversation(self, address: Address) -> Conversation:
        if address not in self._conversations:
            conversation = Conversation(self._hub, address, self._questions, self._seats)
            self._conversations[address] = conversation
            self._hub.start("A conversation", conversation.run)
        return self._conversations[address]
