"""One run's records, folded into what each item went through."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.report.values import CheckResult, Span

_BEGINS = (Kind.ITEM_STARTED, Kind.ITEM_RESUMED)
_ENDS = (Kind.ITEM_LANDED, Kind.ITEM_SET_ASIDE, Kind.ITEM_PAUSED)
# The owner's commands write these too, perhaps hours after a drive was killed.
_AT_ANY_TIME = (Kind.DECIDED, Kind.ITEM_REOPENED, Kind.COMMITTED, Kind.NOTICE, Kind.APPLIED)


@dataclass
class Proof:
    """What one attempt has to show."""

    summary: str = ""
    checks: dict[str, CheckResult] = field(default_factory=dict)
    review: str = ""
    flags: tuple[tuple[str, str], ...] = ()


@dataclass
class Trail:
    number: int = 0
    text: str = ""
    attempts: int = 0
    uncosted_turns: int = 0
    landed: bool = False
    reopened: bool = False
    undone: bool = False
    proof: Proof = field(default_factory=Proof)
    setbacks: list[str] = field(default_factory=list)
    denied: list[tuple[str, str]] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)
    work: list[Span] = field(default_factory=list)
    waits: list[Span] = field(default_factory=list)
    at_work: bool = False
    waiting_until: float | None = None

    def reach(self, moment: float) -> None:
        """The item is known to have been under way until this moment."""
        if self.at_work:
            self.work[-1] = replace(self.work[-1], end=moment)
            if self.waiting_until is not None:
                self.waits[-1] = replace(self.waits[-1], end=min(moment, self.waiting_until))

    def add(self, event: Event, latest_checks: dict[str, CheckResult]) -> None:
        data = event.data
        self.number, self.text = event.item or self.number, data.get("text", self.text)
        if event.kind not in _AT_ANY_TIME:
            self.reach(event.time)
            self.waiting_until = None
        match event.kind:
            case kind if kind in _BEGINS:
                self.work.append(Span(event.time, event.time))
                self.at_work, self.reopened, self.undone = True, False, False
            case kind if kind in _ENDS:
                self.at_work = False
                self.landed |= kind == Kind.ITEM_LANDED
            case Kind.ATTEMPT_STARTED:
                self.attempts += 1
                self.proof = Proof()
            case Kind.ATTEMPT_FAILED:
                self.setbacks.append(data["why"])
            case Kind.TURN_STARTED:
                self.uncosted_turns += 1
                if data["role"] == "worker" and data["session"] not in (None, *self.sessions):
                    self.sessions.append(data["session"])
            case Kind.TURN_ENDED:
                self.uncosted_turns -= data["cost_known"]
            case Kind.WAITING:
                self.waits.append(Span(event.time, event.time, data["why"]))
                self.waiting_until = data["until"]
            case Kind.DENIED:
                self.denied.append((f"{data['tool']} {data['subject']}".strip(), data["why"]))
            case Kind.REPORTED:
                self.proof.summary = data["summary"]
            case Kind.CHECKED:
                self.proof.checks[data["command"]] = latest_checks[data["command"]]
            case Kind.ITEM_VERIFIED:
                # The commands that verified a pending item ran for another item, or for none.
                self.proof.checks |= {c: latest_checks[c] for c in data["green"] if c in latest_checks}
            case Kind.FLAGGED:
                self.proof.flags = tuple((flag["path"], flag["why"]) for flag in data["flags"])
            case Kind.REVIEWED:
                verdict = "approved" if data["approved"] else "not approved"
                self.proof.review = ": ".join(filter(None, (verdict, "; ".join(data["findings"]))))
            case Kind.ITEM_REOPENED:
                self.proof, self.reopened = Proof(), True
                self.undone |= "move" in data


def follow(events: Iterable[Event], now: float | None) -> tuple[dict[str, Trail], list[Span]]:
    """Each item's trail by its key, and the drives. `now` is given while a drive is running."""
    trails: dict[str, Trail] = {}
    drives: list[Span] = []
    latest_checks: dict[str, CheckResult] = {}
    for event in events:
        data = event.data
        if event.kind == Kind.DRIVE_STARTED:
            drives.append(Span(event.time, event.time))
        if drives and event.kind not in _AT_ANY_TIME:
            drives[-1] = replace(drives[-1], end=event.time)
        if event.kind in (Kind.DRIVE_STARTED, Kind.DRIVE_ENDED):
            for trail in trails.values():
                if event.kind == Kind.DRIVE_ENDED:
                    trail.reach(event.time)
                trail.at_work, trail.waiting_until = False, None
        if event.kind == Kind.CHECKED:
            command = data["command"]
            latest_checks[command] = CheckResult(command, data["passed"], data["result"], data["output"])
        if "key" in data:
            trails.setdefault(data["key"], Trail()).add(event, latest_checks)
    if now is not None and drives:
        drives[-1] = replace(drives[-1], end=now)
        for trail in trails.values():
            trail.reach(now)
    return trails, drives
