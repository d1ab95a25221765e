"""A run as it happens: lines that scroll and, on a terminal, the plan beneath them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.rule import Rule
from rich.spinner import Spinner
from rich.text import Text

from leopold_driver.cli.event_log import PASSING, EventLog
from leopold_driver.cli.plan_view import item_row
from leopold_driver.driver.journal import records
from leopold_driver.driver.journal.activity import Copying, Listener
from leopold_driver.driver.journal.records import Event
from leopold_driver.driver.report.status import ItemStatus, Status, tally
from leopold_driver.driver.states import State
from leopold_driver.text import duration

_ROWS = 9
_BAR_WIDTH = 40


@contextmanager
def watching(console: Console, status: Status) -> Iterator[Listener]:
    log = EventLog(console)
    if not console.is_terminal:
        yield log.take
        return
    # Events do not say when an item stops waiting, so on the board it is simply open.
    items = (
        replace(item, state=State.OPEN) if item.state is State.WAITING else item for item in status.items
    )
    board = _Board(replace(status, items=tuple(items)))

    def listen(event: Event) -> None:
        board.take(event)
        log.take(event)

    live = Live(board, console=console, refresh_per_second=6, transient=True)
    live.start()
    try:
        yield listen
    finally:
        # The terminal may have been closed.
        with suppress(OSError):
            live.stop()


def _state_after(event: Event) -> State | None:
    match event:
        case records.StateChange():
            return event.state
        case records.ItemStarted():
            return State.RUNNING
        case records.Answered() if event.boxes:
            return State.DONE
        case records.Answered() | records.ItemReset() | records.ItemPaused() | records.SentBack():
            return State.OPEN
    return None


class _Board:
    """Drawn from another thread, so each change swaps in a whole new value."""

    def __init__(self, status: Status) -> None:
        self._status = status
        self._began = time.time()
        self._doing = "starting"
        self._copying: Copying | None = None
        self._here = 0
        self._spinner = Spinner("dots", style="cyan")

    def take(self, event: Event) -> None:
        status = self._status
        self._copying = event if isinstance(event, Copying) else None
        if isinstance(event, (*PASSING, records.Waiting)):
            self._doing = str(event)
        if isinstance(event, records.Spent):
            self._status = replace(status, cost_usd=status.cost_usd + event.usd)
        state = _state_after(event)
        if event.item is not None and state:
            items = {item.number: item for item in status.items}
            text = items[event.item].text if event.item in items else ""
            if isinstance(event, records.ItemStarted | records.ItemSetAside):
                text = event.text
            items[event.item] = ItemStatus(event.item, text, state)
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
        bar: RenderableType = Text()
        if copying := self._copying:
            bar = Group(ProgressBar(copying.total, copying.done, _BAR_WIDTH), Text())
        return Group(Rule(style="dim"), *rows, bar, doing, _unwrapped(footer))


def _unwrapped(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
