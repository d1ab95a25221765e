"""What happened in a run or to one item, step by step."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from leopold_driver.brief import Decision, Plan
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.activity import Copying
from leopold_driver.driver.journal.feed import in_order, since_last
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.report.status import KILLED
from leopold_driver.driver.report.wording import excerpt, failing
from leopold_driver.driver.states import StopReason
from leopold_driver.text import one_line

_MOST_TESTS = 5
_OUTPUT_CHARACTERS = 400
_BOOKKEEPING = (
    Copying,
    r.Applied,
    r.BoxesAdded,
    r.CheckoutLeft,
    r.Delivering,
    r.FilesMoved,
    r.Spent,
    r.TakenBack,
)


class Entry(Struct, frozen=True):
    """All of it is public. The first line of `text` says what happened, and any others give details."""

    kind: str
    item: int | None
    time: float
    text: str


def of_run(records: Sequence[r.Record], activity: Iterable[r.Event]) -> list[r.Event]:
    """The latest run's events."""
    own = since_last(r.RunStarted, records)
    if not own:
        return []
    return in_order(own, (event for event in activity if event.time >= own[0].time))


def of_items(
    records: Sequence[r.Record], activity: Iterable[r.Event], keys: Collection[str]
) -> list[r.Event]:
    """Their events in any run, since one that an earlier run finished is still in the plan."""
    own = (record for record in records if record.key in keys)
    return in_order(own, (event for event in activity if event.key in keys))


def unrecorded_end(records: Sequence[r.Record], events: Sequence[r.Event]) -> list[r.Event]:
    """With no drive running: the end that the last could not write, if `events` reach into that drive."""
    drive = since_last(r.DriveStarted, records)
    if not drive or events[-1].time < drive[0].time:
        return []
    if any(isinstance(record, r.DriveEnded) for record in drive):
        return []
    return [r.DriveEnded(StopReason.INTERRUPTED, KILLED, time=events[-1].time)]


def entries(events: Iterable[r.Event], plan: Plan) -> Iterator[Entry]:
    """An item has the number that the plan gives it now, which is the one that commands take."""
    numbers = {item.key: item.number for item in plan.items}
    for event in events:
        if _is_news(event):
            text = "\n".join(map(one_line, _lines(event)))
            yield Entry(event.kind, numbers.get(event.key, event.item), event.time, text)


def failure_lines(check: Check) -> Iterator[str]:
    if check.passed:
        return
    if tests := failing(check.output, _MOST_TESTS):
        yield one_line(f"failing: {tests}")
    yield from (f"| {line}" for line in excerpt(check.output, _OUTPUT_CHARACTERS).splitlines())


def _is_news(event: r.Event) -> bool:
    if isinstance(event, r.TurnEnded):
        return event.outcome != "answered"
    return not isinstance(event, _BOOKKEEPING)


def _lines(event: r.Event) -> list[str]:
    match event:
        case r.TurnEnded(outcome="paused"):
            return [f"the {event.role} was paused, to hear your guidance"]
        case r.TurnEnded():
            return [replace(event, outcome=event.outcome.replace("_", " ")).words()]
        case r.Denied():
            return [event.words(), event.why]
        case r.Checked() | r.Baseline():
            return [event.words(), *failure_lines(event.check)]
        case r.Reviewed():
            return [replace(event, findings=()).words(), *(f"- {finding}" for finding in event.findings)]
        case r.Decided() | r.Answered():
            return [event.words(), *_grounds(event.decision)]
        case r.ItemReopened(decision=Decision() as decision):
            return [f"reopened by D{decision.number}: {decision.decision}", *_grounds(decision)]
        case r.NightChecked():
            failed = [outcome.check.command for outcome in event.outcomes if not outcome.check.passed]
            return [event.words(), *(f"failed: {command}" for command in failed)]
        case r.FinalReviewed():
            return [event.words(), *(f"not met: {unmet.criterion}" for unmet in event.unmet)]
    return [event.words()]


def _grounds(decision: Decision) -> list[str]:
    parts = {"fork": decision.fork, "why": decision.why, "clause": decision.clause}
    return [f"{name}: {words}" for name, words in parts.items() if words]
