"""What an item's landing, or its being set aside, does to the history."""

from collections.abc import Iterable

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold.closing import forget_ending
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Aside, Landing, Progress
from leopold_driver.driver.journal.values import NewCommit
from leopold_driver.driver.states import State


def new_landing(history: History, record: r.ItemLanded) -> Landing:
    """The landing that this record would add."""
    item = history.items[record.key]
    earlier = _pending_landings(history, record.key)
    left_out = set(history.overruled)
    if item.revisions:
        earlier = _revised_landings(history, record)
        left_out |= {decision.number for landing in earlier for decision in landing.decisions}
    return Landing(
        id=record.landing,
        order=len(history.landings),
        key=record.key,
        number=item.number,
        text=record.text,
        summary=item.trail.last.summary,
        work=record.work,
        state=record.state,
        first=earlier[0].first if earlier else record.landing,
        verified_by=record.green,
        passed=record.green,
        commit_message=record.commit_message,
        decisions=tuple(one for one in item.decisions.values() if one.number not in left_out),
        red=tuple(command for command, check in item.trail.last.checks.items() if not check.passed),
        blind=record.blind,
        branch=record.branch,
        round=record.round.number if record.round and record.state is State.OPEN else 0,
    )


def _revised_landings(history: History, record: r.ItemLanded) -> list[Landing]:
    """The work that a revision joins. What landed elsewhere could not be undone or proposed with it."""
    since = history.branch.landings_before if history.branch else 0
    own = history.landings_of(record.key)
    return [landing for landing in own if landing.branch == record.branch and landing.order >= since]


def _pending_landings(history: History, key: str) -> list[Landing]:
    """Its work that has landed without earning a tick."""
    return [landing for landing in history.landings_of(key) if landing.state in (State.PENDING, State.OPEN)]


def land(history: History, item: Progress, record: r.ItemLanded) -> None:
    landing = new_landing(history, record)
    for earlier in _pending_landings(history, record.key):
        earlier.state = record.state
        earlier.verified_by += record.green
    item.trail.last.blind = record.blind
    if record.branch:
        landing.commit = record.commit.sha if record.commit else ""
    count_commit(history, record.commit)
    history.landings.append(landing)
    history.delivering = None
    history.has_unchecked_work = True
    forget_ending(history)
    if record.notes:
        history.notes.append(record.notes)
    _turn_green(history, record.green)
    item.become(record.state, record.why)
    item.fingerprint = record.fingerprint
    item.feedback = ""
    item.claim = None
    item.dropped = None
    item.broken = ()
    item.left_edits = False
    item.left_work = None
    item.trail.landed = True
    if record.round:
        item.rounds.append(record.round)
        item.goal = record.round.goal
        item.patch = None
    # A round that falls short of the goal may have made only a part of a revision.
    if record.state is not State.OPEN:
        item.revisions = ()
        item.earlier_rounds = len(item.rounds)
    if not item.revisions:
        item.reopened_with = ""


def verify(history: History, item: Progress, record: r.ItemVerified) -> None:
    item.become(record.state)
    for landing in history.landings_of(record.key):
        landing.state = record.state
        landing.verified_by += record.green
    # The commands that verified it ran for another item, or for none.
    for command in record.green:
        if check := history.latest_checks.get(command):
            item.trail.last.checks[command] = check
    _turn_green(history, record.green)


def _turn_green(history: History, commands: Iterable[str]) -> None:
    for command in commands:
        history.red.pop(command, None)


def set_aside(history: History, item: Progress, record: r.ItemSetAside) -> None:
    item.become(record.state, record.why)
    item.text = record.text
    item.fingerprint = record.fingerprint
    item.needs = record.needs
    item.fork = record.fork
    item.options = record.options
    item.held_at = record.time
    if record.state is not State.OPEN:
        item.claim = None
    if work := record.work or item.patch:
        history.aside[record.key] = Aside(work, discarded=record.spoiled)


def count_commit(history: History, commit: NewCommit | None) -> None:
    if commit and history.last_branch:
        history.last_branch.tip = commit.sha
        history.commits += 1
