"""Questions on the controlling terminal, which nothing that is piped in can answer."""

import os
import select
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

import anyio
from rich.console import Console
from rich.text import Text

from leopold_driver.cli.dialogue import chosen
from leopold_driver.cli.prose import show_markdown
from leopold_driver.leo.assistant.place import PATIENCE
from leopold_driver.text import one_line

_LOOK_SECONDS = 0.1
_MOST_BYTES = 65536


class Tty:
    def __init__(self, file: TextIO) -> None:
        self._descriptor = file.fileno()
        self._console = Console(file=file, markup=False, emoji=False, highlight=False)

    async def pick(
        self, text: str, labels: Sequence[str], *, multiple: bool = False, takes_words: bool = False
    ) -> str | None:
        """None if there is no answer in time, or Ctrl-D is pressed."""
        console = self._console
        show_markdown(console, text)
        for number, label in enumerate(labels, 1):
            console.print(Text.assemble((f"  {number}. ", "cyan"), one_line(label)))
        how = "Type numbers, such as 1 2" if multiple else "Type a number"
        if takes_words:
            how += ", or write your answer"
        # What was typed before the question was shown must not answer it.
        termios.tcflush(self._descriptor, termios.TCIFLUSH)
        with anyio.move_on_after(PATIENCE):
            while True:
                console.print(f"{how}: ", style="bold", end="")
                line = await self._line()
                if not line:
                    break
                choice = chosen(line.strip(), labels, multiple=multiple)
                if choice and (takes_words or choice in labels):
                    console.print()
                    return choice
        console.print("\nThere was no answer.\n", style="dim")
        return None

    async def _line(self) -> str:
        # On macOS the event loop cannot watch /dev/tty.
        while not select.select([self._descriptor], [], [], 0)[0]:
            await anyio.sleep(_LOOK_SECONDS)
        return os.read(self._descriptor, _MOST_BYTES).decode(errors="replace")


@contextmanager
def open_tty() -> Iterator[Tty | None]:
    """None if there is no terminal, or this process is in its background."""
    try:
        descriptor = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        yield None
        return
    with open(descriptor, "w", errors="replace") as file:
        yield Tty(file) if is_in_foreground(descriptor) else None


def is_in_foreground(descriptor: int) -> bool:
    try:
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    except OSError:
        return False
