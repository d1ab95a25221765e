"""`leo talk`: read a line and answer it, until the input ends."""

import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio

from leopold_driver.cli.keyboard import Keyboard, Pipe
from leopold_driver.cli.leo.talking import commands
from leopold_driver.cli.leo.talking.conversation import SAVING, Conversation, open_conversation
from leopold_driver.cli.prose import show_markdown
from leopold_driver.cli.terminal import console, say
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.handover import saving
from leopold_driver.person import PersonLeft

PARTING_SECONDS = 10.0


class Interrupts:
    """Ctrl-C at a keyboard ends only the step under way."""

    def __init__(self) -> None:
        self._step = anyio.CancelScope()

    def step(self) -> anyio.CancelScope:
        self._step = anyio.CancelScope()
        return self._step

    async def listen(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT) as signals:
            async for _ in signals:
                self._step.cancel()


async def talk(load: Callable[[], Config], *, is_new: bool) -> bool:
    """False if lines were piped in and one of them had no answer."""
    if sys.stdin is None:
        raise UsageError("Standard input is closed, so there is nothing to read. Use `leo ask TEXT`.")
    async with open_conversation(load, is_new=is_new) as conversation:
        return await Dialogue(conversation).run()


class Dialogue:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._is_typed = sys.stdin.isatty()
        self._input = Keyboard() if self._is_typed else Pipe()
        self._interrupts = Interrupts()
        self._has_failed = False

    async def run(self) -> bool:
        conversation = self._conversation
        async with anyio.create_task_group() as tasks:
            if self._is_typed:
                tasks.start_soon(self._interrupts.listen)
                name = conversation.host.config.name
                say(
                    f"Talking with {name}. /help lists the commands, and Ctrl-D leaves.\n", "dim", stderr=True
                )
            while (line := await self._read()) is not None:
                if line:
                    await self._deal_with(line)
            with self._interrupts.step(), conversation.place.preview.showing(f"{SAVING} (Ctrl-C skips it)"):
                await conversation.history.save(lambda: True, PARTING_SECONDS)
            # While Ctrl-C is still caught, so that another press leaves no process behind.
            await conversation.kept.close()
            tasks.cancel_scope.cancel()
        return self._is_typed or not self._has_failed

    async def _read(self) -> str | None:
        """None at the end of the input. Ctrl-C gives an empty line."""
        self._input.hold_typeahead()
        async with self._saving_meanwhile():
            with self._interrupts.step():
                try:
                    line = await self._input.read(secret=False)
                except PersonLeft:
                    return None
                except UsageError as error:
                    self._complain(error)
                    return None
                if sys.stdout.isatty():
                    print()
                return line.strip()
        return ""

    @asynccontextmanager
    async def _saving_meanwhile(self) -> AsyncIterator[None]:
        """As the chat does in a lull, while the conversation is still cheap to read again."""
        history, watch = self._conversation.history, self._conversation.host.watch
        is_awaited = anyio.Event()

        async def save() -> None:
            with watch.unless(is_awaited.is_set):
                await anyio.sleep(saving.QUIET_SECONDS)
            if history.wants_saving and not is_awaited.is_set():
                await history.save(is_awaited.is_set)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(save)
            yield
            is_awaited.set()
            watch.notify()

    async def _deal_with(self, line: str) -> None:
        conversation = self._conversation
        try:
            with self._interrupts.step() as step:
                await conversation.host.reload()
                await self._answer(line)
            if step.cancelled_caught:
                await conversation.stop()
                say("\nStopped.\n", "yellow", stderr=True)
        except (LeopoldError, OSError) as error:
            self._complain(error)

    async def _answer(self, line: str) -> None:
        conversation = self._conversation
        if command := commands.command_in(line):
            name, words = command
            text = await commands.carry_out(conversation, name, words)
            show_markdown(console(), redact(conversation.host.config, text))
            if not (name == "new" and words):
                return
            line = words
        if not await conversation.answer(line):
            self._has_failed = True
        if not sys.stdout.isatty():
            print()

    def _complain(self, error: Exception) -> None:
        self._has_failed = True
        say(f"{self._conversation.host.explain(error)}\n", "red", stderr=True)
