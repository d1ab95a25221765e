"""Where each item stands, and which comes next. Pure."""

from collections.abc import Container, Iterable, Mapping

from leopold_driver.brief import Item, Plan
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.states import EARNED, SATISFYING, TICKED, State

_UNTOUCHED = Progress()


def item_states(plan: Plan, history: History) -> dict[str, State]:
    same_plan = is_same_plan(plan, history)
    own = {item.key: _own_state(item, plan, history, same_plan) for item in plan.items}
    return own | {
        item.key: State.WAITING
        for item in plan.items
        if own[item.key] is State.OPEN and unmet(needs_of(item, history), own)
    }


def is_same_plan(plan: Plan, history: History) -> bool:
    """Whether this is the run's own plan, or an older state of it and not a new one."""
    # To reset a finished plan asks for it to be done again, unless git may have done that for the owner.
    if history.is_over and not (history.plan_was_away or history.branch):
        return False
    return all(box.ticked or box.key in history.known_boxes for box in plan.boxes)


def _own_state(item: Item, plan: Plan, history: History, same_plan: bool) -> State:
    progress = history.items.get(item.key, _UNTOUCHED)
    # Until a drive has ended in good order, nobody has looked at who ticked what.
    suspect = history.stop_reason is None and item.key in history.unearned and not item.human
    if item.ticked and not suspect:
        return progress.state if progress.state in EARNED else State.DONE
    if same_plan and _has_lost_its_tick(item, plan, history):
        return progress.state
    if progress.state in (State.RUNNING, State.FAILED):
        return progress.state
    if progress.state in (State.PARKED, State.PENDING) and progress.fingerprint == item.fingerprint:
        return progress.state
    return State.OPEN


def _has_lost_its_tick(item: Item, plan: Plan, history: History) -> bool:
    """A checkout or a stash can put back a plan without it."""
    progress = history.items.get(item.key, _UNTOUCHED)
    if progress.state not in TICKED or progress.fingerprint != item.fingerprint:
        return False
    # If a twin has left the plan, this key may have passed to a box that was never done.
    return plan.key_of_next_twin(item) not in history.known_boxes


def needs_of(item: Item, history: History) -> tuple[str, ...]:
    return item.after + history.items.get(item.key, _UNTOUCHED).needs


def unmet(keys: Iterable[str], states: Mapping[str, State]) -> list[str]:
    """An item that has left the plan holds nothing up."""
    return [key for key in keys if states.get(key, State.DONE) not in SATISFYING]


def next_item(plan: Plan, states: Mapping[str, State], taken: Container[str]) -> Item | None:
    for item in plan.items:
        if states[item.key] is State.OPEN and item.key not in taken:
            return item
    return None


def is_last(item: Item, plan: Plan, states: Mapping[str, State]) -> bool:
    """Whether no other worker is sure to come after this item's, who might turn a red command green."""

    def is_coming(other: Item) -> bool:
        if states[other.key] is State.RUNNING:
            return other.number > item.number
        stuck = any(states.get(key) in (State.PARKED, State.FAILED) for key in other.after)
        return states[other.key] in (State.OPEN, State.WAITING) and not stuck

    others = (other for other in plan.items if other.key != item.key and not (other.human or other.tool))
    return not any(map(is_coming, others))


def waits_for(keys: Iterable[str], target: str, plan: Plan, history: History) -> bool:
    """Whether any of these items is `target`, or cannot start before it."""
    states = item_states(plan, history)
    seen: set[str] = set()
    ahead = unmet(keys, states)
    while ahead:
        key = ahead.pop()
        if key not in seen and (item := plan.find(key)):
            seen.add(key)
            ahead += unmet(needs_of(item, history), states)
    return target in seen
