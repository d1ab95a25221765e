"""What decisions and the owner's commands do to the history."""

from leopold_driver.brief import Decision
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold.closing import forget_ending
from leopold_driver.driver.journal.fold.endings import count_commit
from leopold_driver.driver.journal.history import History, Logged
from leopold_driver.driver.journal.progress import Aside, Progress
from leopold_driver.driver.journal.trail import Attempt
from leopold_driver.driver.states import State, StopReason


def decide(
    history: History,
    item: Progress,
    key: str,
    decision: Decision,
    overrules: int | None,
    kind_of_fork: str = "",
) -> None:
    if overrules is not None:
        if old := history.logged.get(overrules):
            kind_of_fork = old.kind_of_fork
        history.overruled.add(overrules)
        for number, past in history.logged.items():
            if (past.decision.by, past.decision.fork) == ("owner", decision.fork):
                history.overruled.add(number)
        # Any worker may have relied on the old decision.
        for other in history.items.values():
            other.claim = None
    history.logged[decision.number] = Logged(decision, key, len(history.landings), kind_of_fork)
    history.decisions.append(decision)
    item.decisions[decision.fork] = decision
    item.claim = None


def answer(history: History, item: Progress, record: r.Answered) -> None:
    decide(history, item, record.key, record.decision, None)
    history.messages.add(record.message_id)
    history.answers[item.held_at] = record.decision.decision
    if item.state is State.FAILED:
        item.earlier_rounds = len(item.rounds)
    item.become(State.DONE if record.boxes else State.OPEN)
    if history.stop_reason is StopReason.NEEDS_OWNER:
        history.detail = "Drive again to go on with your answer."


def _await_drive(history: History, detail: str) -> None:
    """The run has work again, so the next drive goes on with it even if it had finished."""
    if history.stop_reason in (StopReason.FINISHED, StopReason.NEEDS_OWNER):
        history.stop_reason = StopReason.NEEDS_OWNER
        history.detail = detail


def accept_finding(history: History, record: r.FindingAccepted) -> None:
    history.messages.add(record.message_id)
    if finding := history.findings.numbered(record.finding):
        finding.key = record.key
    if record.is_open:
        history.unearned.add(record.key)
        history.known_boxes.add(record.key)
        _await_drive(history, "Drive again for what you added to the plan.")


def revise(history: History, item: Progress, record: r.ItemRevised) -> None:
    decide(history, item, record.key, record.decision, None)
    history.messages.add(record.message_id)
    history.unearned.update(record.boxes)
    _await_drive(history, "Drive again for the revision that you asked for.")
    forget_ending(history)
    item.become(State.OPEN, "to be revised; its work is kept")
    item.revisions += (record.decision.decision,)
    item.reopened_with = record.feedback
    item.earlier_rounds = len(item.rounds)
    item.goal = None
    item.trail.earlier_proof = item.trail.proof


def reopen(history: History, item: Progress, record: r.ItemReopened) -> None:
    if record.decision:
        decide(history, item, record.key, record.decision, record.overrules)
    _await_drive(history, "Drive again to redo what you reopened.")
    if aside := history.aside.get(record.key):
        history.aside[record.key] = Aside(aside.work, discarded=True)
    for landing in filter(None, map(history.landing, record.undone)):
        landing.undone_after = len(history.landings)
    # What was undone may be what had turned a red command green.
    history.baseline = {line: ok for line, ok in history.baseline.items() if ok or line in history.red}
    item.become(State.OPEN)
    item.feedback = record.feedback
    item.reopened_with = record.feedback
    item.revisions = ()
    item.needs = ()
    item.claim = None
    item.broken = ()
    if record.undone:
        item.rounds = []
    item.earlier_rounds = len(item.rounds)
    item.goal = None
    forget_ending(history)
    item.trail.last = Attempt()
    item.trail.earlier_proof = None
    item.trail.reopened = True
    item.trail.undone |= bool(record.undone) or record.move is not None
    count_commit(history, record.revert)
