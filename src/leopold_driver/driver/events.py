"""One step of a run, as the journal keeps it and as listeners hear of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from leopold_driver.text import duration, one_line


class Kind(StrEnum):
    RUN_STARTED = "run_started"
    DRIVE_STARTED = "drive_started"
    DRIVE_ENDED = "drive_ended"
    NOTICE = "notice"
    BASELINE = "baseline"
    ITEM_STARTED = "item_started"
    ITEM_PAUSED = "item_paused"
    ITEM_RESUMED = "item_resumed"
    ITEM_REBASED = "item_rebased"
    MERGED = "merged"
    ATTEMPT_STARTED = "attempt_started"
    ATTEMPT_FAILED = "attempt_failed"
    TURN_STARTED = "turn_started"
    TURN_ENDED = "turn_ended"
    SPENT = "spent"
    TOOL = "tool"
    DENIED = "denied"
    DECIDED = "decided"
    REPORTED = "reported"
    CHECKING = "checking"
    CHECKED = "checked"
    REVIEWED = "reviewed"
    WAITING = "waiting"
    ITEM_LANDED = "item_landed"
    ITEM_VERIFIED = "item_verified"
    ITEM_SET_ASIDE = "item_set_aside"
    BOXES_REOPENED = "boxes_reopened"
    ITEM_REOPENED = "item_reopened"
    FLAGGED = "flagged"
    COMMITTED = "committed"
    APPLIED = "applied"


@dataclass(frozen=True)
class Event:
    """`kind`, `item` (its number, or None), `time` (seconds since the epoch) and `str()` are public."""

    kind: str
    time: float
    item: int | None = None
    data: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        about = "" if self.item is None else f"item {self.item}: "
        return about + one_line(_describe(self), 600)


Listener = Callable[[Event], object]


def _describe(event: Event) -> str:
    data = event.data
    match event.kind:
        case Kind.RUN_STARTED:
            return "a new run"
        case Kind.DRIVE_STARTED:
            return f"lock: {data['lock']}"
        case Kind.DRIVE_ENDED:
            return f"ended ({data['reason']}): {data['detail']}"
        case Kind.BASELINE:
            return f"baseline {'green' if data['passed'] else 'red'}: {data['command']}"
        case Kind.ITEM_STARTED:
            return f"started: {data['text']}"
        case Kind.ITEM_PAUSED:
            return "paused, with its work so far left in place"
        case Kind.ITEM_RESUMED:
            return f"resumed: {data['text']}"
        case Kind.ITEM_REBASED:
            return "back in its copy, on the new base" if data["copy"] else "merging into the workspace"
        case Kind.MERGED:
            return "merged; checking again"
        case Kind.ATTEMPT_STARTED:
            return f"attempt {data['attempt']} of {data['of']}"
        case Kind.ATTEMPT_FAILED:
            return f"{'back to the worker' if data.get('blameless') else 'attempt failed'}: {data['why']}"
        case Kind.TURN_STARTED:
            return f"the {data['role']} is at work"
        case Kind.TURN_ENDED:
            return f"the {data['role']}'s turn ended: {data['outcome']}"
        case Kind.SPENT:
            return f"the {data['role']} spent ${data['usd']:.4f}"
        case Kind.TOOL:
            return f"{data['tool']} {data['subject']}"
        case Kind.DENIED:
            return f"denied: {data['tool']} {data['subject']}"
        case Kind.DECIDED:
            decision = data["decision"]
            doubt = " (for your review)" if decision["review"] else ""
            return f"D{decision['number']} by the {decision['by']}{doubt}: {decision['decision']}"
        case Kind.REPORTED:
            return f"the worker says {data['status']}: {data['summary']}"
        case Kind.CHECKING:
            return f"running {data['command']}"
        case Kind.CHECKED:
            return f"check {'passed' if data['passed'] else 'failed'}: {data['command']}"
        case Kind.FLAGGED:
            return "flagged: " + "; ".join(f"{flag['path']} ({flag['why']})" for flag in data["flags"])
        case Kind.REVIEWED:
            return "review approved" if data["approved"] else f"not approved: {'; '.join(data['findings'])}"
        case Kind.WAITING:
            until = datetime.fromtimestamp(data["until"])
            return (
                f"{data['why']}; waiting until {until:%a %H:%M:%S} ({duration(data['until'] - event.time)})"
            )
        case Kind.ITEM_LANDED | Kind.ITEM_VERIFIED | Kind.ITEM_SET_ASIDE:
            return ": ".join(filter(None, (data["state"], data.get("why"))))
        case _:
            return str(data.get("message", event.kind))
