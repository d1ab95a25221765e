"""The terminal's conversation, which one process holds at a time."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import chain, count
from typing import TextIO

import anyio

from leopold_driver.cli.leo.talking.place import TerminalPlace
from leopold_driver.cli.leo.talking.request import TerminalRequest
from leopold_driver.cli.prose import show_markdown
from leopold_driver.cli.terminal import console
from leopold_driver.leo.assistant import setbacks
from leopold_driver.leo.assistant.history import History
from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.assistant.kept_session import KeptSession
from leopold_driver.leo.assistant.process_pool import ProcessPool
from leopold_driver.leo.assistant.turns import Answer, Turns
from leopold_driver.leo.config import Config
from leopold_driver.locks import try_lock_file
from leopold_driver.telegram import Address
from leopold_driver.telegram.values import GENERAL_TOPIC
from leopold_driver.text import printable

SAVING = "Saving what matters"
_SEPARATE = "_Another `leo ask` or `leo talk` is running, so this is a separate conversation._"
_GO_ON = "Allow this turn as much again?"


class Conversation:
    def __init__(self, host: Host, address: Address) -> None:
        self.host = host
        self.place = TerminalPlace(host, address)
        self.kept = KeptSession(host, self.place, ProcessPool(host.watch))
        self.history = History(host, self.place, self.kept)
        self._turns = Turns(host, self.place, self.kept, self.history)

    async def answer(self, words: str, material: str = "") -> bool:
        """Print the answer, or else say why there is none. True if there is one."""
        answer = await self._take(words, material)
        while answer.may_go_on and await self._is_to_go_on():
            answer = await self._take(setbacks.GO_ON_WORDS)
        return not answer.has_failed

    async def _take(self, words: str, material: str = "") -> Answer:
        answer = await self._turns.take(
            TerminalRequest(self.host.config, self.place.address, words, material)
        )
        # The answer is paid for, and is shown even if the database cannot be written.
        with self.host.surviving("Storing the conversation"):
            await self.history.remember()
        if answer.has_failed:
            await self.place.say(answer.text)
        else:
            _print(answer.text)
        with self.host.surviving("Storing the conversation"):
            await self.history.wind_up(lambda: True)
        return answer

    async def _is_to_go_on(self) -> bool:
        return await self.place.choose(_GO_ON, (setbacks.GO_ON, "Stop")) == setbacks.GO_ON

    async def start_afresh(self) -> None:
        with self.place.preview.showing(SAVING):
            async with self.history.starting_afresh(lambda: True):
                await self.history.remember()

    async def stop(self) -> None:
        """Closing is what ends the commands that the agent left running."""
        await self.kept.close()
        await self.history.remember()


@asynccontextmanager
async def open_conversation(load: Callable[[], Config], *, is_new: bool) -> AsyncIterator[Conversation]:
    config = await in_thread(load)
    address, lock = _claim(config)
    fault = None
    with lock:
        async with anyio.create_task_group() as tasks:
            try:
                async with _holding(Conversation(Host(config, load, tasks), address)) as conversation:
                    if address.topic:
                        await conversation.place.say(_SEPARATE)
                    if is_new:
                        await conversation.start_afresh()
                    yield conversation
            except Exception as error:
                # Raised outside the task group, which would wrap it.
                fault = error
    if fault:
        raise fault


@asynccontextmanager
async def _holding(conversation: Conversation) -> AsyncIterator[Conversation]:
    await conversation.history.recall()
    try:
        yield conversation
    finally:
        try:
            await conversation.kept.close_for_good()
        finally:
            with anyio.CancelScope(shield=True), conversation.host.surviving("Storing the conversation"):
                await conversation.history.remember()


def _claim(config: Config) -> tuple[Address, TextIO]:
    """The first conversation that no other process holds, and its lock."""
    config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Among the others, where a restore looks for a Leo that is running.
    locks = config.state / "locks"
    locks.mkdir(exist_ok=True)
    # An address takes the General topic's number for none.
    numbers = chain([0], count(GENERAL_TOPIC + 1))
    while True:
        number = next(numbers)
        lock = try_lock_file(locks / f"terminal-{number}")
        if lock:
            return Address("", number or None), lock


def _print(answer: str) -> None:
    if sys.stdout.isatty():
        show_markdown(console(), answer)
    else:
        # Not through rich, which would turn tabs into spaces.
        print(printable(answer).strip("\n"), flush=True)
