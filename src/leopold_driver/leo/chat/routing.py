"""Each update to whatever deals with it. Nothing here waits for Telegram or for a model."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio

from leopold_driver.database import DatabaseCorruptError
from leopold_driver.leo import drives
from leopold_driver.leo.assistant import setbacks
from leopold_driver.leo.assistant.host import in_thread, log
from leopold_driver.leo.assistant.process_pool import ProcessPool
from leopold_driver.leo.chat import display
from leopold_driver.leo.chat.buttons import going_on
from leopold_driver.leo.chat.buttons.asking import Questions
from leopold_driver.leo.chat.commands import menu, parsing
from leopold_driver.leo.chat.commands.parsing import Command
from leopold_driver.leo.chat.commands.run import prepare_run
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.groups.group import Group, Headcounts
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import briefing, refusals, voice_notes
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.telegram import Address, Message, Press, Refused, TelegramError

_OWNERS_ALONE = "Only the owner can answer or stop a drive."
_GREETING_PAUSE = 30


class Router:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._questions = Questions(hub)
        self._pool = ProcessPool(hub.watch)
        self._conversations: dict[Address, Conversation] = {}
        self._groups: dict[Address, Group] = {}
        self._headcounts = Headcounts(hub)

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
            elif entry.tries >= refusals.MOST_DEATHS:
                log.error("Gave up on update %s, after %s tries that ended Leo.", entry.number, entry.tries)
                await hub.answer([entry], refusals.given_up(entry))
            else:
                await self.route(entry)

    async def _greet(self) -> None:
        while True:
            with suppress(TelegramError):
                await self._hub.identity()
                with suppress(Refused):
                    await self._hub.client.set_commands(menu.MENU)
                return
            await anyio.sleep(_GREETING_PAUSE)

    async def route(self, said: Entry | Message) -> None:
        """A bare message is one that Leo only overhears."""
        if isinstance(said, Entry) and not _may_be_small_talk(said.event):
            await self._handle(said)
            return
        with self._hub.surviving("Listening in a group"):
            await self._group(said.address).hear(said)

    async def _handle(self, entry: Entry) -> None:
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
        elif (command := parsing.command_in(event)) and (
            command.name in menu.KNOWN or not command.argument or command.bot
        ):
            await self._command(entry, command)
        elif not briefing.is_readable(event):
            await hub.answer([entry], refusals.unreadable(event.kind))
        elif question := await self._drives_question(event):
            await self._answer_drive(entry, question)
        else:
            self._conversation(entry.address).hear(entry)

    async def _drives_question(self, message: Message) -> drives.Subject | None:
        if not (message.reply_to and (parsing.is_own_words(message) or voice_notes.is_own_speech(message))):
            return None
        return await self._hub.patiently(
            drives.question_in, self._hub.config, message.address.chat_id, message.reply_to.id
        )

    async def _answer_drive(self, entry: Entry, question: drives.Subject) -> None:
        async def listen() -> None:
            spoken = await voice_notes.as_typed(self._hub, entry, entry.message)
            if spoken:
                await self._tell_drive(entry, partial(drives.answer, question, spoken.text))
            else:
                await self._hub.answer([entry])

        if entry.message.recording:
            self._aside(entry, listen)
        else:
            await self._tell_drive(entry, partial(drives.answer, question, entry.message.text))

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
            group = self._groups.get(entry.address)
            await conversation.stop(entry, group.drop_messages() if group else [])
        elif command.name == "new":
            conversation.start_afresh(entry, command.argument)
        elif command.name == "run":
            if run := await prepare_run(self._hub, entry, command.argument, conversation):
                self._aside(entry, run)
        else:
            self._aside(entry, partial(menu.carry_out, self._hub, entry, command, conversation))

    async def _press(self, entry: Entry, press: Press) -> None:
        hub, note = self._hub, ""
        if press.data.startswith(drives.DRIVE_PREFIX):
            await self._tell_drive(entry, partial(drives.press, hub.config, press.data))
        elif press.data.startswith(going_on.BUTTON_PREFIX):
            if message := await going_on.take_up(hub, entry, press):
                self._conversation(entry.address).hear(message)
        elif not await menu.press(hub, entry, press):
            note = self._questions.press(press)
            await hub.answer([entry])
        hub.start("Acknowledging a press", partial(hub.client.answer_press, press.id, note))

    def _conversation(self, address: Address) -> Conversation:
        if address not in self._conversations:
            conversation = Conversation(self._hub, address, self._questions, self._pool)
            self._conversations[address] = conversation
            self._hub.start("A conversation", conversation.run)
        return self._conversations[address]

    def _group(self, address: Address) -> Group:
        if address not in self._groups:
            conversation = self._conversation(address)
            self._groups[address] = Group(self._hub, conversation, self._headcounts, self._handle)
        return self._groups[address]


def _may_be_small_talk(event: Message | Press) -> bool:
    if isinstance(event, Press) or not event.address.is_group:
        return False
    command = parsing.command_in(event)
    return not (command and command.name == "stop")
