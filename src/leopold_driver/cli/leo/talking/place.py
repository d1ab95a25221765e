"""A terminal, as the assistant's `Place`. Only answers go to stdout."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from leopold_driver.cli.leo.talking import reminders
from leopold_driver.cli.leo.talking.preview import Preview
from leopold_driver.cli.leo.talking.tty import open_tty
from leopold_driver.cli.prose import show_markdown
from leopold_driver.cli.terminal import console
from leopold_driver.leo.assistant.draft import Draft
from leopold_driver.leo.assistant.host import Host
from leopold_driver.leo.assistant.place import question_in_words
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience
from leopold_driver.leo.permissions.sendable import Sendable
from leopold_driver.leo.reminders import AskOwner
from leopold_driver.prompts import render
from leopold_driver.session import OwnTool, Question
from leopold_driver.telegram import Address
from leopold_driver.text import fenced

_NO_TERMINAL = "There is no terminal to ask on, so this is denied:"
_NO_ANSWER = "There is no terminal to ask on, so this goes unanswered:"


class TerminalPlace:
    # Someone is waiting, and can as well be told why it failed.
    longest_pause = 5.0

    def __init__(self, host: Host, address: Address) -> None:
        self.address = address
        self.preview = Preview()
        self._host = host

    async def audience(self) -> Audience:
        return OWNER_ALONE

    def guide(self, audience: Audience) -> str:
        return render("leo_terminal_system")

    async def say(self, notice: str) -> None:
        with self.preview.pausing():
            show_markdown(console(stderr=True), self._safe(notice))

    async def say_in_private(self, text: str) -> None:
        await self.say(text)

    async def choose(self, text: str, labels: Sequence[str]) -> str | None:
        with self.preview.pausing(), open_tty() as tty:
            if tty:
                return await tty.pick(self._safe(text), labels)
        await self.say(f"{_NO_TERMINAL}\n\n{text}")
        return None

    async def ask(self, question: Question) -> str | None:
        labels = [option.label for option in question.options]
        text = self._safe(question_in_words(question))
        with self.preview.pausing(), open_tty() as tty:
            if tty:
                return await tty.pick(text, labels, multiple=question.multiple, takes_words=True)
        await self.say(f"{_NO_ANSWER}\n\n{text}")
        return None

    @asynccontextmanager
    async def showing(self, draft: Draft) -> AsyncIterator[None]:
        with self.preview.showing("Working", lambda: draft.readable(self._host.config)):
            yield

    async def give_file(self, file: Sendable, written_for: Audience) -> str:
        await self.say(f"A file for you. {file.caption}\n\n{fenced(str(file.path))}")
        return f"A terminal takes no files, so the owner was shown its path: {file.path}. Leave it there."

    def reminder_tools(self, audience: Audience, ask_owner: AskOwner) -> list[OwnTool]:
        return reminders.tools(self._host, audience, ask_owner, self.say)

    def _safe(self, text: str) -> str:
        return redact(self._host.config, text)
