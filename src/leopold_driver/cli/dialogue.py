"""A person at a terminal, or their answers in a pipe."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.padding import Padding
from rich.text import Text

from leopold_driver.cli.keyboard import Keyboard, Pipe
from leopold_driver.cli.prose import Stream, show_markdown
from leopold_driver.cli.terminal import console
from leopold_driver.text import one_line, printable


class Terminal:
    """Implements `Person`. Use it inside `run_until_signal`, where Ctrl-C cancels the question."""

    def __init__(self) -> None:
        self._console = console()
        self._input = Keyboard() if sys.stdin.isatty() else Pipe()
        self._stream: Stream | None = None

    def tell(self, markdown: str) -> None:
        with self._floor():
            show_markdown(self._console, markdown)

    def note(self, text: str) -> None:
        """An aside, in plain text."""
        with self._floor():
            self._console.print(Text(printable(text), "dim"), soft_wrap=True)

    @contextmanager
    def listening(self, doing: str = "Thinking") -> Iterator[Callable[[str], None]]:
        """Show that work is under way, and give a function that takes Markdown piece by piece."""
        self._stream = stream = Stream(self._console, doing)
        stream.resume()
        try:
            yield stream.add
        finally:
            self._stream = None
            stream.pause()

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        with self._floor():
            self._pose(question + (f" [{default}]" if default and not secret else ""))
            return await self._read(secret=secret) or default

    async def choose(
        self,
        question: str,
        options: Sequence[tuple[str, str]],
        *,
        multiple: bool = False,
        closed: bool = False,
    ) -> str:
        labels = [label for label, _ in options]
        how = "Type numbers, such as 1 2" if multiple else "Type a number"
        otherwise = "" if closed else ", or answer in your own words"
        with self._floor():
            self._pose(question)
            for number, (label, description) in enumerate(options, 1):
                self._console.print(Text.assemble((f"  {number}. ", "cyan"), one_line(label)))
                if description:
                    self._indented(one_line(description))
            if options:
                self._console.print(f"{how}{otherwise}.", style="dim")
            while (choice := chosen(await self._read(), labels, multiple=multiple)) is None:
                self._console.print(f"{how}, from 1 to {len(labels)}{otherwise}.", style="yellow")
            return choice

    async def confirm(self, question: str, *, default: bool = False) -> bool:
        meanings = {"": default, "y": True, "yes": True, "n": False, "no": False}
        with self._floor():
            self._pose(f"{question} [{'Y/n' if default else 'y/N'}]")
            while (reply := (await self._read()).lower()) not in meanings:
                self._console.print("Type y or n.", style="yellow")
            return meanings[reply]

    @contextmanager
    def _floor(self) -> Iterator[None]:
        """The screen, with whatever was streaming finished and out of the way."""
        if self._stream:
            self._stream.pause()
        yield
        if self._stream:
            self._stream.resume()

    def _pose(self, question: str) -> None:
        self._input.hold_typeahead()
        if question:
            self._console.print(Text(printable(question), "bold"))

    def _indented(self, text: str) -> None:
        if self._console.is_terminal:
            self._console.print(Padding(Text(text, "dim"), (0, 0, 0, 5), expand=False))
        else:
            self._console.print(f"     {text}")

    async def _read(self, *, secret: bool = False) -> str:
        reply = await self._input.read(secret=secret)
        self._console.print()
        return reply.strip()


def chosen(reply: str, labels: Sequence[str], *, multiple: bool) -> str | None:
    """The labels that a reply names, or else the reply itself. None if its numbers make no choice."""
    named = next((label for label in labels if label.casefold() == reply.casefold()), None)
    if not labels or not re.fullmatch(r"[0-9]{1,2}(?:[ ,]+[0-9]{1,2})*\.?", reply):
        return named or reply
    numbers = dict.fromkeys(map(int, re.findall("[0-9]+", reply)))
    if (len(numbers) > 1 and not multiple) or not all(1 <= number <= len(labels) for number in numbers):
        return named
    return ", ".join(labels[number - 1] for number in numbers)
