"""What the journal adds up to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leopold_driver.brief import Decision
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.progress import Landing, Progress, Work
from leopold_driver.driver.states import State, StopReason

# The fields of an event that ask for a change to the workspace or the brief.
_EFFECTS = frozenset({"move", "tick", "untick", "decision"})


@dataclass
class History:
    """The state of a brief's latest run, and the work and decisions that outlive runs."""

    workspace: Path | None = None
    budget_usd: float | None = None
    decisions: list[Decision] = field(default_factory=list)
    # For each decision's number: its item's key, and how many landings came before it.
    decided_for: dict[int, str] = field(default_factory=dict)
    landings_before: dict[int, int] = field(default_factory=dict)
    overruled: set[int] = field(default_factory=set)
    # The inbox's messages that have been acted on.
    messages: set[str] = field(default_factory=set)
    aside: dict[str, Work] = field(default_factory=dict)
    # Set-aside work that can be read but is never taken up again.
    spoiled: set[Work] = field(default_factory=set)
    landings: list[Landing] = field(default_factory=list)
    # The last step that changes files, until the journal says that it has.
    unapplied: Event | None = None

    items: defaultdict[str, Progress] = field(default_factory=lambda: defaultdict(Progress))
    notes: list[str] = field(default_factory=list)
    baseline: dict[str, bool] = field(default_factory=dict)
    # Commands that have been red since the baseline, with their output.
    red: dict[str, str] = field(default_factory=dict)
    cost_usd: float = 0.0
    # Turns that are under way, or that were killed before their cost was known.
    uncosted_turns: int = 0

    # The boxes that were open when the latest drive began, and that the driver has not ticked since.
    unearned: set[str] = field(default_factory=set)
    # The copies of the brief's files that the latest drive began with.
    originals: Mapping[str, str] = field(default_factory=dict)
    stop_reason: StopReason | None = None
    detail: str = ""

    @classmethod
    def of(cls, events: Iterable[Event]) -> "History":
        history = cls()
        for event in events:
            history.add(event)
        return history

    def add(self, event: Event) -> None:
        data = event.data
        if _EFFECTS & data.keys():
            self.unapplied = event
        self.unearned.difference_update(data.get("tick", ()))
        if "decision" in data:
            self._decide(data)
        if "key" in data:
            self._add_to_item(data["key"], event)
        self._add_to_run(event)
        for command in data.get("green", ()):
            self.red.pop(command, None)

    def landings_of(self, key: str) -> list[Landing]:
        """The item's work in the workspace. An older plan's item of the same text is not part of it."""
        own = [landing for landing in self.landings if landing.key == key]
        return [landing for landing in own if landing.first == own[-1].first and not landing.undone]

    def unlanded(self, key: str) -> list[tuple[str, Work]]:
        """The item's work that is set aside or half done, if any, with where it is in words."""
        progress = self.items[key]
        if aside := self.aside.get(key):
            return [("discarded" if aside in self.spoiled else "set aside", aside)]
        if progress.state is State.RUNNING and progress.paused_at:
            return [("unfinished, in the workspace", Work(progress.base, progress.paused_at))]
        return []

    def reopen_failed(self) -> None:
        for progress in self.items.values():
            if progress.state is State.FAILED:
                progress.state = State.OPEN

    def _add_to_run(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case Kind.RUN_STARTED:
                self._start_run(Path(data["workspace"]))
            case Kind.DRIVE_STARTED:
                self.stop_reason, self.detail, self.unearned = None, "", set(data["open"])
                self.budget_usd, self.originals = data["budget_usd"], data["originals"]
                self.reopen_failed()
            case Kind.DRIVE_ENDED:
                self.stop_reason, self.detail = StopReason(data["reason"]), data["detail"]
            case Kind.BASELINE:
                self.baseline[data["command"]] = data["passed"]
                if not data["passed"]:
                    self.red[data["command"]] = data["output"]
            case Kind.TURN_STARTED:
                self.uncosted_turns += 1
            case Kind.TURN_ENDED:
                self.uncosted_turns -= data["cost_known"]
            case Kind.SPENT:
                self.cost_usd += data["usd"]
            case Kind.COMMITTED:
                landing = self.landings[data["landing"]]
                landing.commit, landing.own_commit = data["sha"], "made_commit" in data and not landing.undone
            case Kind.APPLIED:
                self.unapplied = None

    def _start_run(self, workspace: Path) -> None:
        # A half-done item's edits are still in the workspace, and must stay known as its own.
        under_way = {
            key: Progress(
                State.RUNNING, base=item.base, copy=item.copy, paused_at=item.paused_at, begun=item.begun
            )
            for key, item in self.items.items()
            if item.state is State.RUNNING
        }
        if workspace != self.workspace:
            self.aside, self.landings, under_way = {}, [], {}
        self.workspace = workspace
        self.items = defaultdict(Progress, under_way)
        self.notes = []
        # A baseline taken on half-done work would excuse what that work has broken.
        if not under_way:
            self.baseline, self.red = {}, {}
        self.cost_usd, self.uncosted_turns = 0.0, 0

    def _decide(self, data: Mapping[str, Any]) -> None:
        decision = Decision(**data["decision"])
        self.decisions.append(decision)
        self.decided_for[decision.number] = data.get("key", "")
        self.landings_before[decision.number] = len(self.landings)
        if "overrules" in data:
            rulings = [
                past for past in self.decisions[:-1] if (past.by, past.fork) == ("owner", decision.fork)
            ]
            self.overruled |= {data["overrules"], *(past.number for past in rulings)}
        if "message_id" in data:
            self.messages.add(data["message_id"])
            if self.stop_reason is StopReason.NEEDS_OWNER:
                self.detail = "Drive again to go on with your answer."

    def _add_to_item(self, key: str, event: Event) -> None:
        data, item = event.data, self.items[key]
        item.add(event, len(self.landings))
        if "decision" in data:
            item.decisions[data["decision"]["fork"]] = self.decisions[-1]
        match event.kind:
            case Kind.ITEM_STARTED:
                self.aside.pop(key, None)
            case Kind.ITEM_LANDED:
                self._land(key, event)
            case Kind.ITEM_VERIFIED:
                for landing in self.landings_of(key):
                    landing.state = item.state
            case Kind.ITEM_REOPENED:
                self._reopen(key, data["undone"])
            case Kind.ITEM_SET_ASIDE:
                self._set_aside(key, data)

    def _land(self, key: str, event: Event) -> None:
        item, number = self.items[key], len(self.landings)
        earlier = [landing for landing in self.landings_of(key) if landing.state is State.PENDING]
        for landing in earlier:
            landing.state = item.state
        work, first = Work(item.base, event.data["tree"]), earlier[0].first if earlier else number
        self.landings.append(
            Landing(number, key, event.item or 0, event.data["text"], item.summary, work, item.state, first)
        )
        if event.data["notes"]:
            self.notes.append(event.data["notes"])

    def _reopen(self, key: str, undone: Iterable[int]) -> None:
        if self.stop_reason in (StopReason.FINISHED, StopReason.NEEDS_OWNER):
            self.stop_reason, self.detail = StopReason.NEEDS_OWNER, "Drive again to redo what you reopened."
        if key in self.aside:
            self.spoiled.add(self.aside[key])
        for landing in undone:
            self.landings[landing].undone_after = len(self.landings)
        # What was undone may be what had turned a red command green.
        self.baseline = {line: ok for line, ok in self.baseline.items() if ok or line in self.red}

    def _set_aside(self, key: str, data: Mapping[str, Any]) -> None:
        if "work" in data:
            work = self.aside[key] = Work(*data["work"])
            if data.get("spoiled"):
                self.spoiled.add(work)
            else:
                self.spoiled.discard(work)
        elif patch := self.items[key].patch:
            self.aside[key] = patch
