"""What waits for the owner, each with its commands."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from leopold_driver.brief import Brief, Item, Plan
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.report.ending import ending_of, outcome_line
from leopold_driver.driver.report.status import ItemStatus, Status
from leopold_driver.driver.report.strength import quoted
from leopold_driver.driver.report.values import Need, Step
from leopold_driver.driver.states import State, StopReason
from leopold_driver.text import counted


def what_needs_owner(brief: Brief, plan: Plan, status: Status, history: History) -> Iterator[Need]:
    drive = brief.command("drive")
    match status.stop_reason:
        case None:
            pass
        case StopReason.FINISHED | StopReason.NEEDS_OWNER:
            if ready := sum(item.state is State.OPEN and not item.broken for item in status.items):
                yield Need("Ready to go on", f"{counted(ready, 'item')} can start.", (Step("Go on", drive),))
        case reason:
            steps = [Step("Go on", f"{drive} --budget-usd …" if reason is StopReason.BUDGET else drive)]
            if brief.stop_path.exists():
                steps.insert(0, Step("Clear the kill switch", f"rm {shlex.quote(str(brief.stop_path))}"))
            yield Need(f"The run stopped early ({reason})", status.detail, tuple(steps))
    for outcome in ending_of(history).blocking:
        steps = [Step("Make that pass, then", drive)]
        yield Need(outcome_line(outcome), outcome.why, tuple(steps), check=outcome.check)
    for item, state in zip(plan.items, status.items, strict=True):
        if state.has_lost_tick:
            yield _lost_tick(brief, _item_need(brief, item, state, history), state, history)
        elif state.state in (State.PARKED, State.FAILED, State.PENDING):
            yield _item_need(brief, item, state, history)


def _item_need(brief: Brief, planned: Item, item: ItemStatus, history: History) -> Need:
    has_work = planned.key in history.aside
    why = item.why
    answer, drive = brief.command("answer", item.number, '"…"'), brief.command("drive")
    look = [Step("See its set-aside work", brief.command("diff", item.number))] if has_work else []
    if item.state is State.FAILED:
        title = "failed"
        why = _leading_to_receipt(why, history.items.get(planned.key, Progress()))
        steps = [*look, Step("Give the next worker a hint", answer), Step("Try it again", drive)]
    elif item.state is State.PENDING:
        title, steps = "is pending", [Step("Make that pass, then", drive)]
    elif item.state is not State.PARKED:
        title, steps = "was sent back", [Step("Have it mended", drive)]
    elif planned.human:
        title, steps = "is yours", [Step("When it is done, tick it", answer)]
    else:
        title, steps = "has a question", [Step("Answer it", answer), *look]
    if history.items.get(planned.key, Progress()).revisions:
        why += " This is of your revision: the item's earlier work is still landed."
    return Need(f"Item {item.number} {title}: {item.text}", why, tuple(steps), item)


def _leading_to_receipt(why: str, progress: Progress) -> str:
    last = progress.trail.last
    if last.review and not last.review.approved:
        return f"{why.rstrip('.')}. The findings are in its receipt, below."
    if any(check.output and not check.passed for check in last.checks.values()):
        return f"{why.rstrip('.')}. The output is in its receipt, below."
    return why


def _lost_tick(brief: Brief, need: Need, item: ItemStatus, history: History) -> Need:
    where = f"on {history.branch.name}" if history.branch else "in the workspace"
    why = f"Its work broke {quoted(item.broken)}, so it has lost its tick. That work is still {where}."
    undo = Step("Or take its work out", brief.command("undo", item.number))
    if item.state in (State.FAILED, State.PARKED):
        why += f" When it was sent back to mend that: {need.why}"
    return replace(need, why=why, steps=(*need.steps, undo))
