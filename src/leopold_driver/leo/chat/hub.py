"""What the chat's tasks share: the config as it stands, the bot, the database, and a way to be woken."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

import anyio
from anyio.abc import TaskGroup

from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.chat.ledger import Entry, Ledger, Memory
from leopold_driver.leo.config import Config, Telegram
from leopold_driver.leo.delivery import require_bot
from leopold_driver.leo.redaction import redact
from leopold_driver.session.watch import Watch
from leopold_driver.telegram import Address, BotClient, Button, Identity, Outbox
from leopold_driver.text import fenced

P = ParamSpec("P")
T = TypeVar("T")

SOURCE = "(chat)"
"""Marks the chat's own entries in the outbox."""

TASKS_WAIT = "Scheduled tasks and reminders wait until leo.yaml is mended."
_SAVING_SECONDS = 0.3

log = logging.getLogger("leopold_driver.leo")


async def in_thread(work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    return await anyio.to_thread.run_sync(partial(work, *arguments, **keywords))


class Hub:
    def __init__(
        self, config: Config, load: Callable[[], Config], client: BotClient, tasks: TaskGroup
    ) -> None:
        self.config = config
        self.load = load
        self.client = client
        self.outbox = Outbox(config.database)
        self.ledger = Ledger(config.database)
        self.watch = Watch()
        self.started = time.time()
        self.to_send = False
        """Whether something was queued since the sender last looked."""

        self.successor: Config | None = None
        """A config that this bot and this database cannot serve."""

        self.config_fault: str | None = None
        """Why leo.yaml cannot be used as it stands, which makes `config` its last good version."""

        self.me: Identity | None = None
        self._tasks = tasks
        self._faults: dict[str, str] = {}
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

    def explain(self, error: Exception) -> str:
        return redact(self.config, explain(error))

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Log a fault and go on. One that keeps coming back is logged once."""
        try:
            yield
        except Exception as error:
            why = self.explain(error)
            if self._faults.get(what) != why:
                log.error("%s failed: %s", what, why, exc_info=not isinstance(error, LeopoldError | OSError))
            self._faults[what] = why
        else:
            self._faults.pop(what, None)

    def start(self, what: str, work: Callable[[], Awaitable[object]]) -> None:
        async def survive() -> None:
            with self.surviving(what):
                await work()

        self._tasks.start_soon(survive)

    def wake_sender(self) -> None:
        self.to_send = True
        self.watch.notify()

    async def say(
        self, address: Address, text: str, *, buttons: Sequence[Button] = (), key: str | None = None
    ) -> int:
        text = redact(self.config, text)
        queued = await in_thread(self.outbox.add, address, text, source=SOURCE, buttons=buttons, key=key)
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
        first, text = entries[0], redact(self.config, text).strip()
        with anyio.CancelScope(shield=True):
            await in_thread(self.ledger.finish, entries, text, memory)
            if text:
                await self.pass_on(first, text, buttons)

    async def pass_on(self, entry: Entry, reply: str, buttons: Sequence[Button] = ()) -> None:
        await self.say(entry.address, reply, buttons=buttons, key=f"chat:{entry.number}")
        await in_thread(self.ledger.passed_on, entry)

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
