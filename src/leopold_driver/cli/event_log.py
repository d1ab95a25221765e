"""The lines that scroll by during a drive."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace
from rich.console import Console
from rich.text import Text

from leopold_driver.cli.plan_view import LOOKS
from leopold_driver.driver.journal import records
from leopold_driver.driver.journal.activity import Checking, Copying, Tool
from leopold_driver.driver.journal.records import Event
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.report.log import failure_lines
from leopold_driver.driver.states import State
from leopold_driver.text import one_line

_RECALLED = 10
_FINDING_CHARACTERS = 600
_INDENT = " " * len("00:00:00   ")
_STYLES: dict[type[Event], str] = {
    records.ItemStarted: "bold",
    records.Denied: "yellow",
    records.Flagged: "yellow",
    records.AttemptFailed: "red",
    records.SentBack: "red",
    records.Decided: "cyan",
    records.Answered: "cyan",
    records.Waiting: "yellow",
    records.Notice: "yellow",
    records.GitChanged: "yellow",
    records.ItemReset: "yellow",
    records.BoxesReopened: "yellow",
    records.BoxesRestored: "yellow",
}
# These show on the board, or in the summary, and would only clutter the log.
PASSING = (Tool, Checking, Copying, records.TurnStarted)
_QUIET = (
    records.Applied,
    records.BoxesAdded,
    records.CheckoutLeft,
    records.Delivering,
    records.DriveEnded,
    records.FilesMoved,
    records.RunStarted,
    records.Spent,
    records.TakenBack,
    records.TurnEnded,
)


class EventLog:
    def __init__(self, console: Console) -> None:
        self._console = console
        # Each item's latest results. A failure is explained only once it has cost something.
        self._checks: defaultdict[str, dict[str, Check]] = defaultdict(dict)
        self._final: list[Check] = []

    def take(self, event: Event) -> None:
        details = list(self._details(event))
        if not _is_shown(event):
            return
        show_event(self._console, event)
        for line in details:
            self._console.print(Text(_INDENT + line, "dim"))

    def recall(self, past: Sequence[Event]) -> None:
        """Show the last few lines that would have scrolled by."""
        shown = [index for index, event in enumerate(past) if _is_shown(event)]
        first = min(shown[-_RECALLED:], default=0)
        for event in past[first:]:
            self.take(event)

    def _details(self, event: Event) -> Iterator[str]:
        match event:
            case records.AttemptStarted():
                self._checks.pop(event.key, None)
            case records.Checked(check=check):
                self._checks[event.key][check.command] = check
            case records.NightChecked():
                self._final = [outcome.check for outcome in event.outcomes]
            case records.AttemptFailed(blameless=False) | records.ItemSetAside(state=State.FAILED):
                yield from _failures(self._checks.pop(event.key, {}).values())
            case records.SentBack():
                yield from _failures(check for check in self._final if check.command in event.broken)
            case records.Reviewed():
                yield from (f"- {one_line(finding, _FINDING_CHARACTERS)}" for finding in event.findings)


def show_event(console: Console, event: Event) -> None:
    moment = f"{datetime.fromtimestamp(event.time):%H:%M:%S} "
    console.print(Text.assemble((moment, "dim"), (_words(event), _style(event))))


def _is_shown(event: Event) -> bool:
    if isinstance(event, records.AttemptStarted):
        return event.attempt > 1
    return not isinstance(event, (*PASSING, *_QUIET))


def _failures(checks: Iterable[Check]) -> Iterator[str]:
    for check in checks:
        yield from failure_lines(check)


def _words(event: Event) -> str:
    if isinstance(event, records.Reviewed):
        # Each finding gets a line of its own.
        return str(replace(event, findings=())).rstrip()
    return str(event)


def _style(event: Event) -> str:
    if isinstance(event, records.StateChange):
        return LOOKS[event.state][1]
    return _STYLES.get(type(event), "")
