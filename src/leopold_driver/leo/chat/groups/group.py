"""One group or topic: what is meant for Leo is passed on, in order, and the rest is only overheard."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from leopold_driver.leo.assistant.host import log
from leopold_driver.leo.chat.commands import menu, parsing
from leopold_driver.leo.chat.conversation import Conversation
from leopold_driver.leo.chat.groups import addressing
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import authorization
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.telegram import Message, TelegramError, User

PAUSE_SECONDS = 1.0
_PATIENCE = 5.0
_IDENTITY_PAUSE = 5.0
_ONE_PERSON_AND_BOT = 2


class Headcounts:
    """Which of Leo's own groups hold only one person and the bot, so that nobody else can be meant."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._alone: dict[str, bool] = {}

    def note_speaker(self, message: Message) -> None:
        if message.sender and not is_owner(self._hub.config, message.sender.id):
            self._alone[message.address.chat_id] = False

    async def is_alone(self, chat_id: str) -> bool:
        """If Telegram does not say, what was last known holds. A needless answer beats a lost message."""
        hub = self._hub
        if chat_id not in await hub.patiently(authorization.own_groups, hub.bot, hub.outbox.current_chat):
            return False
        if not await self._count(chat_id) and not self._alone.get(chat_id):
            await anyio.sleep(PAUSE_SECONDS)
            await self._count(chat_id)
        return self._alone.get(chat_id, True)

    async def _count(self, chat_id: str) -> bool:
        hub = self._hub
        try:
            with anyio.fail_after(_PATIENCE):
                members = await hub.client.member_count(chat_id)
        except (TelegramError, TimeoutError) as error:
            log.warning("Telegram did not say who is in chat %s: %s", chat_id, hub.explain(error))
            return False
        self._alone[chat_id] = members <= _ONE_PERSON_AND_BOT
        return True


class Group:
    def __init__(
        self,
        hub: Hub,
        conversation: Conversation,
        headcounts: Headcounts,
        pass_on: Callable[[Entry], Awaitable[None]],
    ) -> None:
        self._hub = hub
        self._conversation = conversation
        self._headcounts = headcounts
        self._pass_on = pass_on
        self._waiting: deque[Entry | Message] = deque()
        self._is_counting = False
        self._passed: dict[User | None, Message] = {}
        """Each person's last message, if it was meant for Leo."""

    async def hear(self, said: Entry | Message) -> None:
        """A bare message is from someone whom Leo does not answer. Telegram is asked aside, if at all."""
        self._headcounts.note_speaker(said.message if isinstance(said, Entry) else said)
        if self._is_counting:
            self._waiting.append(said)
        elif self._hub.me and (isinstance(said, Message) or self._is_for_leo(said)):
            await self._settle(said, is_alone=False)
        else:
            self._waiting.append(said)
            self._is_counting = True
            self._hub.start("Listening in a group", self._count_and_settle)

    def drop_messages(self) -> list[Entry]:
        """For /stop, which does not wait its turn. Commands stay."""
        entries = (said for said in self._waiting if isinstance(said, Entry))
        dropped = [entry for entry in entries if not parsing.command_in(entry.message)]
        for entry in dropped:
            self._waiting.remove(entry)
        return dropped

    async def _count_and_settle(self) -> None:
        try:
            await self._learn_identity()
            is_alone = await self._headcounts.is_alone(self._conversation.address.chat_id)
            while self._waiting:
                await self._settle(self._waiting.popleft(), is_alone=is_alone)
        finally:
            self._is_counting = False

    async def _learn_identity(self) -> None:
        """What the last process left is taken up before Telegram has been reached."""
        while True:
            with suppress(TelegramError):
                await self._hub.identity()
                return
            await anyio.sleep(_IDENTITY_PAUSE)

    async def _settle(self, said: Entry | Message, *, is_alone: bool) -> None:
        conversation = self._conversation
        if isinstance(said, Message):
            conversation.overheard.add(said)
            return
        message = said.message
        if is_alone or self._is_for_leo(said):
            self._passed[message.sender] = message
            await self._pass_on(said)
            return
        self._passed.pop(message.sender, None)
        if not conversation.take_unaddressed_answer(said):
            conversation.overheard.add(message)
            await self._hub.answer([said])

    def _is_for_leo(self, entry: Entry) -> bool:
        hub, message = self._hub, entry.message
        assert hub.me
        # The last process had begun to answer it.
        if entry.tries:
            return True
        before = self._passed.get(message.sender)
        if before and addressing.is_sequel(before, message):
            return True
        if addressing.is_addressed(message, hub.me, hub.config.name, menu.KNOWN):
            return True
        return self._conversation.awaits_answer(message)
