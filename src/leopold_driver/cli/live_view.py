"""A run as it happens: lines that scroll and, on a terminal, the plan beneath them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.rule import Rule
from rich.spinner import Spinner
from rich.text import Text

from leopold_driver.cli.event_log import EventLog
from leopold_driver.cli.plan_view import item_row
from leopold_driver.driver.journal import records
from leopold_driver.driver.journal.activity import Copying, Listener
from leopold_driver.driver.journal.records import Event
from leopold_driver.driver.report.status import ItemStatus, Status, tally
from leopold_driver.driver.report.steps import Step, Steps
from leopold_driver.driver.states import TICKED, State
from leopold_driver.text import duration

_ROWS = 9
_BAR_WIDTH = 40
# The rule, the gap, the footer, and the line that the cursor moves to as the board is erased.
_FRAME_LINES = 4
_NARROW = 60
_UNDER_TEXT = " " * 19
_UNDER_STATE = " " * 5


@contextmanager
def watching(console: Console, status: Status, past: Sequence[Event] = ()) -> Iterator[Listener]:
    """`past` is what the drive has done so far, for one who joins it late. `status` has counted that."""
    log = EventLog(console)
    log.recall(past)
    if not console.is_terminal:
        yield log.take
        return
    # Events do not say when an item stops waiting, so on the board it is simply open.
    items = (
        replace(item, state=State.OPEN) if item.state is State.WAITING else item for item in status.items
    )
    board = _Board(replace(status, items=tuple(items)), past)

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
        case records.ItemRevised() | records.FindingAccepted(is_open=True):
            return State.OPEN
    return None


class _Board:
    """Drawn from another thread, so each change swaps in a whole new value."""

    def __init__(self, status: Status, past: Sequence[Event]) -> None:
        self._status = status
        self._began = past[0].time if past else time.time()
        self._steps = Steps(past)
        self._copying: Copying | None = None
        unfinished = (index for index, item in enumerate(status.items) if item.state not in TICKED)
        self._here = next(unfinished, len(status.items))
        self._spinner = Spinner("dots", style="cyan")

    def take(self, event: Event) -> None:
        status = self._status
        self._copying = event if isinstance(event, Copying) else None
        self._steps.take(event)
        if isinstance(event, records.Spent):
            self._status = replace(status, cost_usd=status.cost_usd + event.usd)
        state = _state_after(event)
        if event.item is not None and state:
            items = {item.number: item for item in status.items}
            text = items[event.item].text if event.item in items else ""
            if isinstance(event, records.ItemStarted | records.ItemSetAside):
                text = event.text
            if isinstance(event, records.FindingAccepted):
                text = f"from F{event.finding}"
            items[event.item] = ItemStatus(event.item, text, state)
            self._status = replace(status, items=tuple(items[number] for number in sorted(items)))
            self._here = sorted(items).index(event.item)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        status = self._status
        steps = {step.item: step for step in self._steps.latest.values()}
        bar: list[RenderableType] = []
        if copying := self._copying:
            bar = [ProgressBar(copying.total, copying.done, _BAR_WIDTH), Text()]
        # A board taller than the terminal would lose its end, and could not be erased.
        room = max(options.size.height - _FRAME_LINES - bool(bar), 0)
        indent = _UNDER_TEXT if options.max_width >= _NARROW else _UNDER_STATE
        rows = []
        for item in _shown(status.items, self._here, min(_ROWS, room - len(steps))):
            number, state, text = item_row(item)
            rows.append(Text.assemble(number, "  ", state, " " * (14 - len(state)), text))
            if item.state is State.RUNNING and item.number in steps:
                rows.append(Text.assemble(indent, self._step_line(steps.pop(item.number))))
        rows.append(Text())
        rows += map(self._step_line, steps.values())
        yield Rule(style="dim")
        yield from map(_unwrapped, rows[: room + 1])
        yield from bar
        yield _unwrapped(Text(f"{tally(status)}; {duration(time.time() - self._began)}", "bold"))

    def _step_line(self, step: Step) -> Text:
        spinner = self._spinner.render(time.monotonic())
        assert isinstance(spinner, Text)
        if step.until:
            left = duration(max(step.until - time.time(), 0))
            return Text.assemble(spinner, " ", (f"{left} left, ", "dim"), (step.words, "yellow"))
        return Text.assemble(
            spinner, " ", (f"{duration(max(time.time() - step.since, 0))} ", "dim"), step.words
        )


def _shown(items: Sequence[ItemStatus], here: int, most: int) -> list[ItemStatus]:
    """All that are running, and as many as fit of those around the latest to change."""
    running = [index for index, item in enumerate(items) if item.state is State.RUNNING]
    others = [index for index, item in enumerate(items) if item.state is not State.RUNNING]
    others.sort(key=lambda index: abs(index - here))
    room = max(most - len(running), 0)
    return [items[index] for index in sorted(running + others[:room])]


def _unwrapped(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
