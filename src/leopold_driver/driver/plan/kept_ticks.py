"""The progress of items that have no place for a mark in their file, which the journal keeps. Pure."""

from dataclasses import replace

from leopold_driver.brief import Brief, Item, Plan
from leopold_driver.brief.foreign_plan import is_json
from leopold_driver.driver.journal.history import History


def with_progress(brief: Brief, history: History, *, new_run: bool) -> Brief:
    if starts_over(brief, history, new_run=new_run):
        return brief
    return replace(brief, plan=with_kept_ticks(brief.plan, history))


def with_kept_ticks(plan: Plan, history: History) -> Plan:
    if all(box.can_be_marked for box in plan.boxes):
        return plan
    return replace(plan, boxes=tuple(replace(box, ticked=_is_done(box, history)) for box in plan.boxes))


def _is_done(item: Item, history: History) -> bool:
    if item.can_be_marked:
        return item.ticked
    if item.key in history.reopened:
        return False
    # The owner has no box to clear, so rewriting an item is what asks for it again.
    return item.ticked or history.ticks.get(item.key) in ("", item.fingerprint)


def starts_over(brief: Brief, history: History, *, new_run: bool) -> bool:
    """Whether the ticks that the journal keeps do not count for this drive."""
    if history.workspace != brief.workspace:
        return True
    if new_run and all(box.ticked for box in with_kept_ticks(brief.plan, history).boxes):
        return True
    # An export's keys hold its ids. In Markdown, another plan may share a step such as "Run the tests".
    if is_json(brief.plan_path) or not (new_run or history.is_over):
        return False
    found = [key for key in history.known_boxes if brief.plan.find(key)]
    return 2 * len(found) < len(history.known_boxes)
