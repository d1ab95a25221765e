"""The chat's `Host`: it adds the bot and the outbox, and outlasts faults of the database and leo.yaml."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import ParamSpec, TypeVar

import anyio
from anyio.abc import TaskGroup

from leopold_driver.database import DatabaseError, DatabaseUnavailableError
from leopold_driver.leo.assistant.host import SOURCE, Host, in_thread, log
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.leo.chat.ledger import Entry, Ledger
from leopold_driver.leo.chat.upkeep.outage import Outage
from leopold_driver.leo.config import Config, Telegram
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.delivery import require_bot
from leopold_driver.leo.direct import send_directly
from leopold_driver.leo.permissions.audience import Audience, audience_of
from leopold_driver.telegram import Address, BotClient, Button, Identity, Outbox
from leopold_driver.text import fenced

P = ParamSpec("P")
T = TypeVar("T")

TASKS_WAIT = "Scheduled tasks and reminders wait until leo.yaml is mended."
RETRY_SECONDS = 1.0
_SAVING_SECONDS = 0.3


class Hub(Host):
    def __init__(
        self, config: Config, load: Callable[[], Config], client: BotClient, tasks: TaskGroup
    ) -> None:
        super().__init__(config, load, tasks)
        self.client = client
        self.outbox = Outbox(config.database)
        self.outage = Outage()
        self.ledger = Ledger(config.database, self.outage.note)
        self.started = time.time()
        self.to_send = False
        """Whether something was queued since the sender last looked."""

        self.answering = 0
        """How many answers are not yet safe in the outbox, nor with Telegram."""

        self.successor: Config | None = None
        """A config that this bot and this database cannot serve."""

        self.config_fault: str | None = None
        """Why leo.yaml cannot be used as it stands, which makes `config` its last good version."""

        self.me: Identity | None = None
        self._reloading = anyio.Lock()

    @property
    def bot(self) -> Telegram:
        return require_bot(self.config)

    @property
    def owner(self) -> Address:
        return Address(self.bot.owners_chat)

    async def identity(self) -> Identity:
        self.me = self.me or await self.client.me()
        return self.me

    async def audience(self, address: Address) -> Audience:
        return await audience_of(self.config, address.chat_id, self.client)

    def note_fault(self, error: DatabaseError) -> None:
        self.outage.note(error)

    def wake_sender(self) -> None:
        self.to_send = True
        self.watch.notify()

    async def patiently(self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Do one transaction, once the database is no longer locked and the disk no longer full."""
        while not self.outage.corruption:
            try:
                return await in_thread(work, *arguments, **keywords)
            except DatabaseError as error:
                self.outage.note(error)
                if not isinstance(error, DatabaseUnavailableError):
                    raise
            await anyio.sleep(RETRY_SECONDS)
        raise self.outage.corruption

    async def say(
        self, address: Address, text: str, *, buttons: Sequence[Button] = (), key: str | None = None
    ) -> int:
        text = redact(self.config, text)
        queued = await self.patiently(self.outbox.add, address, text, source=SOURCE, buttons=buttons, key=key)
        self.wake_sender()
        return queued

    async def answer(
        self,
        entries: Sequence[Entry],
        text: str = "",
        *,
        buttons: Sequence[Button] = (),
        memory: Memory | None = None,
    ) -> None:
        """Be done with these updates. The text is stored in the same step, so it goes out exactly once."""
        first = entries[0]

        def store(text: str) -> None:
            self.ledger.finish(entries, text, memory)
            self.outbox.add(first.address, text, source=SOURCE, buttons=buttons, key=f"chat:{first.number}")

        settle = partial(self.ledger.finish, entries, "", memory)
        await self._hand_over(first.address, text, buttons, store, settle)

    async def deliver(self, address: Address, text: str, buttons: Sequence[Button] = ()) -> None:
        """Say what was paid for, and answers no update of that chat."""
        store = partial(self.outbox.add, address, source=SOURCE, buttons=buttons)
        await self._hand_over(address, text, buttons, store, lambda: None)

    async def _hand_over(
        self,
        address: Address,
        text: str,
        buttons: Sequence[Button],
        store: Callable[[str], object],
        settle: Callable[[], None],
    ) -> None:
        """To the outbox or, while that cannot be written, straight to Telegram. Then `settle`."""
        text = redact(self.config, text).strip()
        self.answering += 1
        try:
            while text and not await self._stores(partial(store, text)):
                if await send_directly(self.client, address, text, buttons):
                    break
                await anyio.sleep(RETRY_SECONDS)
            self.wake_sender()
            while not (await self._stores(settle) or self.outage.corruption):
                await anyio.sleep(RETRY_SECONDS)
        finally:
            self.answering -= 1

    async def _stores(self, work: Callable[[], object]) -> bool:
        """Even while the chat is being stopped, since what is not stored is paid for again."""
        # The file may have been replaced since, and our numbers would mean other updates in the new one.
        if self.outage.corruption:
            return False
        try:
            with anyio.CancelScope(shield=True):
                await in_thread(work)
        except DatabaseError as error:
            self.outage.note(error)
            return False
        return True

    async def reload(self) -> None:
        """Take up an edit to leo.yaml. One that cannot be used leaves the last good config in force."""
        async with self._reloading:
            found = await self._read_config()
            if isinstance(found, str) and found != self.config_fault:
                await anyio.sleep(_SAVING_SECONDS)  # An editor may have been halfway through saving it.
                found = await self._read_config()
            if isinstance(found, str):
                if found != self.config_fault:
                    await self._warn(
                        f"leo.yaml cannot be used, so I am keeping its last good version. {TASKS_WAIT}", found
                    )
                self.config_fault = found
                return
            for name in found.broken.keys() - self.config.broken.keys():
                await self._warn("A task cannot run until leo.yaml is mended.", found.broken[name])
            self.config_fault = None
            if _footing(found) == _footing(self.config):
                self.config = found
            else:
                self.successor = found
                self.watch.notify()

    async def _read_config(self) -> Config | str:
        try:
            config = await in_thread(self.load)
            require_bot(config)
        except Exception as error:
            return self.explain(error)
        return config

    async def _warn(self, news: str, cause: str) -> None:
        log.warning("%s %s", news, cause)
        await self.say(self.owner, f"{news}\n\n{fenced(cause)}")


def _footing(config: Config) -> object:
    bot = require_bot(config)
    return bot.bot_token, bot.api_url, config.state
