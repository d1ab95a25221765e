"""What each item is doing now, from a drive's events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.activity import Checking, Copying, Tool
from leopold_driver.text import one_line

_MOST_CHARACTERS = 400
# The key of the events that are about no item.
_THE_RUN = ""


@dataclass(frozen=True)
class Step:
    item: int | None
    words: str
    since: float
    # Set if it is a wait.
    until: float | None = None


class Steps:
    """Another thread may read `latest`, so each change swaps in a whole new mapping."""

    def __init__(self, events: Sequence[r.Event] = ()) -> None:
        # By the item's key.
        self.latest: Mapping[str, Step] = {}
        # A judge's turn lies within its worker's.
        self._roles: defaultdict[str, list[str]] = defaultdict(list)
        # Most of a night's events are tool calls, and only an item's last can matter.
        last_calls = {event.key: event for event in events if isinstance(event, Tool)}
        for event in events:
            if not isinstance(event, Tool) or event is last_calls[event.key]:
                self.take(event)

    @property
    def waiting_until(self) -> float | None:
        return min((step.until for step in self.latest.values() if step.until), default=None)

    def take(self, event: r.Event) -> None:
        roles = self._roles[event.key]
        match event:
            case r.TurnStarted():
                roles.append(event.role)
                self._begin(event, event.words())
            case r.TurnEnded():
                del roles[-1:]
                if roles:
                    self._begin(event, f"the {roles[-1]} is at work")
            case Tool():
                self._begin(event, ": ".join([*roles[-1:], event.words()]))
            case r.Waiting():
                end = datetime.fromtimestamp(event.until)
                self._begin(event, f"waiting until {end:%a %H:%M:%S}: {event.why}", event.until)
            case r.DriveStarted() | r.ItemStarted():
                roles.clear()
                self._begin(event, "starting")
            case Checking() | Copying() | r.Denied() | r.Reported() | r.Checked() | r.Reviewed():
                self._begin(event, event.words())
            case r.StateChange() | r.ItemPaused() | r.ItemReset() | r.Baseline():
                self.latest = {key: step for key, step in self.latest.items() if key != event.key}
            case r.NightChecked() | r.FinalReviewed() | r.DriveEnded():
                self.latest = {}

    def _begin(self, event: r.Event, words: str, until: float | None = None) -> None:
        # Nothing marks the end of the run's own steps, such as making a copy.
        others = {key: step for key, step in self.latest.items() if key != _THE_RUN}
        step = Step(event.item, one_line(words, _MOST_CHARACTERS), event.time, until)
        self.latest = others | {event.key: step}
