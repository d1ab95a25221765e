"""Markdown on the screen, whole or as it arrives. A pipe gets it as it was written."""

from markdown_it import MarkdownIt
from rich.console import Console, Group
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from leopold_driver.text import printable

# rich drops whatever parses as HTML, such as the end of "leopold drive <folder>".
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def show_markdown(console: Console, markdown: str) -> None:
    if markdown.strip():
        console.print(_rendered(markdown) if console.is_terminal else printable(markdown).strip("\n"))
        console.print()


def _rendered(markdown: str) -> Markdown:
    rendered = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    rendered.parsed = _PARSER.parse(printable(markdown))
    return rendered


class Stream:
    """Prints each block once it is whole, and redraws only the last, so that scrolling back works."""

    def __init__(self, console: Console, doing: str) -> None:
        self._console = console
        self._spinner = Spinner("dots", Text(f"{doing}…", "dim"))
        self._unfinished = ""
        self._live: Live | None = None

    def add(self, piece: str) -> None:
        self._unfinished += piece.replace("\r", "")
        if "\n" not in piece:
            return
        lines = self._unfinished.split("\n")
        # Half a line can look like the start of a block that it will not turn out to be.
        tokens = _PARSER.parse("\n".join(lines[:-1]))
        last = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
        self._unfinished = "\n".join(lines[last:])
        show_markdown(self._console, "\n".join(lines[:last]))

    def resume(self) -> None:
        if self._console.is_terminal and not self._live:
            self._live = Live(
                console=self._console,
                get_renderable=lambda: Group(_rendered(self._unfinished), self._spinner),
                transient=True,
                refresh_per_second=10,
            )
            self._live.start()

    def pause(self) -> None:
        rest, self._unfinished = self._unfinished, ""
        if self._live:
            self._live.stop()
            self._live = None
        show_markdown(self._console, rest)
