"""A run as it happens: lines that scroll and, on a terminal, the plan beneath them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.spinner import Spinner
from rich.text import Text

from leopold_driver.cli.plan_view import LOOKS, item_row
from leopold_driver.driver.events import Event, Kind, Listener
from leopold_driver.driver.states import State
from leopold_driver.driver.status import ItemStatus, Status, tally
from leopold_driver.text import duration

_ROWS = 9
_STYLES: dict[str, str] = {
    Kind.ITEM_STARTED: "bold",
    Kind.ITEM_RESUMED: "bold",
    Kind.DENIED: "yellow",
    Kind.FLAGGED: "yellow",
    Kind.ATTEMPT_FAILED: "red",
    Kind.DECIDED: "cyan",
    Kind.WAITING: "yellow",
    Kind.NOTICE: "yellow",
    Kind.BOXES_REOPENED: "yellow",
}
# These show in the line under the plan, or in the summary, and would only clutter the log.
_PASSING = (Kind.TOOL, Kind.CHECKING, Kind.TURN_STARTED)
_QUIET = (Kind.ITEM_REBASED, Kind.RUN_STARTED, Kind.DRIVE_ENDED, Kind.TURN_ENDED, Kind.SPENT)


@contextmanager
def watching(console: Console, status: Status) -> Iterator[Listener]:
    if not console.is_terminal:
        yield lambda event: _log(console, event)
        return
    # Events do not say when an item stops waiting, so on the board it is simply open.
    items = (
        replace(item, state=State.OPEN) if item.state is State.WAITING else item for item in status.items
    )
    board = _Board(replace(status, items=tuple(items)))

    def listen(event: Event) -> None:
        board.take(event)
        _log(console, event)

    live = Live(board, console=console, refresh_per_second=6, transient=True)
    live.start()
    try:
        yield listen
    finally:
        # The terminal may have been closed.
        with suppress(OSError):
            live.stop()


def _log(console: Console, event: Event) -> None:
    if event.kind in (*_PASSING, *_QUIET) or (
        event.kind == Kind.ATTEMPT_STARTED and event.data["attempt"] == 1
    ):
        return
    style = _STYLES.get(event.kind) or (LOOKS[event.data["state"]][1] if "state" in event.data else "")
    line = Text.assemble((f"{datetime.fromtimestamp(event.time):%H:%M:%S} ", "dim"), (str(event), style))
    console.print(line)


class _Board:
    """Drawn from another thread, so each change swaps in a whole new value."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._began = time.time()
        self._doing = "starting"
        self._here = 0
        self._spinner = Spinner("dots", style="cyan")

    def take(self, event: Event) -> None:
        status, data = self._status, event.data
        if event.kind in (*_PASSING, Kind.WAITING):
            self._doing = str(event)
        if event.kind == Kind.SPENT:
            self._status = replace(status, cost_usd=status.cost_usd + data["usd"])
        if event.item is not None and (state := data.get("state")):
            items = {item.number: item for item in status.items}
            text = data.get("text") or (items[event.item].text if event.item in items else "")
            items[event.item] = ItemStatus(event.item, text, State(state))
            self._status = replace(status, items=tuple(items[number] for number in sorted(items)))
            self._here = sorted(items).index(event.item)

    def __rich__(self) -> RenderableType:
        status = self._status
        first = max(min(self._here - _ROWS // 2, len(status.items) - _ROWS), 0)
        rows = [
            _unwrapped(Text.assemble(number, "  ", state, " " * (14 - len(state)), text))
            for number, state, text in map(item_row, status.items[first : first + _ROWS])
        ]
        spinner = self._spinner.render(time.monotonic())
        assert isinstance(spinner, Text)
        footer = Text(f"{tally(status)}; {duration(time.time() - self._began)}", "bold")
        doing = _unwrapped(Text.assemble(spinner, " ", self._doing))
        return Group(Rule(style="dim"), *rows, Text(), doing, _unwrapped(footer))


def _unwrapped(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
