"""The answer while it is written, at the foot of the screen. It gives way to the finished one."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from leopold_driver.cli.leo.talking.tty import is_in_foreground
from leopold_driver.cli.prose import show_markdown
from leopold_driver.cli.terminal import console

_SPARE_LINES = 3


class Preview:
    """Only where the answer itself goes to the screen."""

    def __init__(self) -> None:
        self._console = console()
        self._spinner = Spinner("dots")
        self._read: Callable[[], str] | None = None
        self._live: Live | None = None
        self._pauses = 0
        self._markdown = ""
        self._lines: list[Text] = []

    @contextmanager
    def showing(self, doing: str, read: Callable[[], str] = str) -> Iterator[None]:
        self._spinner.update(text=Text(f"{doing}…", "dim"))
        self._read = read
        self._start()
        try:
            yield
        finally:
            self._stop()
            self._read = None

    @contextmanager
    def pausing(self) -> Iterator[None]:
        self._stop()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self._start()

    def _start(self) -> None:
        if self._live or self._pauses or self._read is None:
            return
        if sys.stdout.isatty() and is_in_foreground(sys.stdout.fileno()):
            self._live = Live(
                console=self._console, get_renderable=self._render, transient=True, refresh_per_second=8
            )
            self._live.start()

    def _stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _render(self) -> Group:
        """Only what fits, since a line that has scrolled away cannot be taken back."""
        markdown = self._read() if self._read else ""
        if markdown != self._markdown:
            page = io.StringIO()
            show_markdown(Console(file=page, force_terminal=True, width=self._console.width), markdown)
            self._markdown, self._lines = markdown, list(Text.from_ansi(page.getvalue()).split())
        room = max(1, self._console.height - _SPARE_LINES)
        return Group(*self._lines[-room:], self._spinner)
