"""The one reading of the records: each in turn, into the history."""

from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import attempts, closing, decisions, endings, runs
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.trail import Attempt, Failure, Verdict
from leopold_driver.driver.journal.values import Edits, Work
from leopold_driver.driver.states import State

# The owner's commands write these too, perhaps hours after a drive was killed.
_AT_ANY_TIME = (
    r.Answered,
    r.Applied,
    r.Committed,
    r.Decided,
    r.DecisionAccepted,
    r.DriveStarted,
    r.FindingAccepted,
    r.ItemReopened,
    r.ItemRevised,
    r.Notice,
    r.ProjectMoved,
    r.RuleWorded,
    r.TakenBack,
)


def fold(records: Iterable[r.Record]) -> History:
    history = History()
    for record in records:
        add(history, record)
    return history


def add(history: History, record: r.Record) -> None:
    # What a record that is about no item says of one goes nowhere.
    item = history.items[record.key] if record.key else Progress()
    item.number = record.item or item.number
    if not isinstance(record, _AT_ANY_TIME) and history.drives and history.drives[-1].reason is None:
        history.drives[-1].end = record.time
        item.trail.reach(record.time)
    if edits := record.edits():
        history.unapplied = edits
        history.unearned.difference_update(edits.tick)
    _add(history, item, record)
    if edits:
        _keep_ticks(history, edits, item.fingerprint)


def _keep_ticks(history: History, edits: Edits, fingerprint: str) -> None:
    for key in edits.tick:
        history.ticks[key] = fingerprint
        history.reopened.discard(key)
    for key in edits.untick:
        history.ticks.pop(key, None)
        history.reopened.add(key)


def _add(history: History, item: Progress, record: r.Record) -> None:
    trail = item.trail
    match record:
        case r.RunStarted():
            runs.start_run(history, record)
        case r.ProjectMoved():
            history.plan_path = Path(record.plan)
            history.workspace = Path(record.workspace)
        case r.BranchStarted():
            runs.start_branch(history, record)
        case r.DriveStarted():
            runs.start_drive(history, record)
        case r.DriveEnded():
            runs.end_drive(history, record)
        case r.Notice() | r.BoxesReopened() | r.BoxesRestored():
            _note(history, record.item, record.message)
        case r.GitChanged():
            history.git_changed = True
            _note(history, None, record.message)
        case r.CheckoutLeft():
            history.checkout_left = record
        case r.Baseline(check=check):
            history.baseline[check.command] = check.passed
            if not check.passed:
                history.red[check.command] = check.output
                message = f"`{check.command}` was already failing before the first item ({check.result})."
                _note(history, None, message)
        case r.BoxesAdded():
            history.unearned.update(record.boxes)
            history.known_boxes.update(record.boxes)
        case r.FilesMoved():
            pass
        case r.Applied():
            history.unapplied = None
        case r.ItemStarted():
            attempts.start_item(history, item, record)
        case r.ItemRebased():
            attempts.rebase(history, item, record)
        case r.AttemptStarted():
            if item.claim is None:
                item.settled = None
            trail.attempts += 1
            trail.last = Attempt(summary=item.claim.summary if item.claim else "")
        case r.AttemptFailed():
            item.failed_attempts += not record.blameless
            item.feedback = record.feedback
            item.claim = None
            if record.blameless:
                trail.attempts -= 1
            else:
                failed = tuple(check for check in trail.last.checks.values() if not check.passed)
                trail.setbacks.append(Failure(record.why, failed))
        case r.Reported():
            item.claim = record.claim
            item.settled = record.claim.tree if record.claim else None
            trail.last.summary = record.summary
        case r.Checked(check=check):
            attempts.note_check(history, item, check)
        case r.Proved():
            trail.last.proof = record.proof
        case r.Flagged():
            trail.last.flags = record.flags
        case r.Reviewed():
            item.refused = not record.approved
            trail.last.review = Verdict(record.approved, record.findings)
            trail.reviews.append(trail.last.review)
        case r.Found():
            history.findings.add(record.texts, f"the {record.role} of item {record.item}")
        case r.Delivering():
            history.delivering = record
        case r.TakenBack():
            history.delivering = None
        case r.ItemLanded():
            endings.land(history, item, record)
        case r.RoundStarted():
            item.goal = record.goal
        case r.RoundDropped():
            item.rounds.append(record.round)
            item.patch = None
            item.feedback = ""
            item.claim = None
            item.dropped = None
        case r.ItemVerified():
            endings.verify(history, item, record)
        case r.ItemSetAside():
            endings.set_aside(history, item, record)
        case r.ItemPaused():
            item.become(State.OPEN, "begun; its edits so far stay in the checkout")
            item.claim = None
            item.left_edits = True
            item.left_work = Work(item.base, record.tree) if record.tree else None
        case r.ItemReset():
            item.become(State.OPEN, record.why)
            item.claim = None
            _note(history, record.item, record.message)
        case r.SentBack():
            closing.send_back(history, item, record)
        case r.NightChecked():
            closing.check_night(history, record)
        case r.FinalReviewed():
            history.final_review = record
            history.findings.add(record.found, "the final reviewer", even_if_full=True)
        case r.TurnStarted():
            attempts.start_turn(history, item, record)
        case r.TurnEnded():
            history.uncosted_turns -= record.cost_known
            trail.uncosted_turns -= record.cost_known
        case r.Spent():
            history.cost_usd += record.usd
            trail.cost_usd += record.usd
        case r.Denied():
            trail.denied.append((f"{record.tool} {record.subject}".strip(), record.why))
        case r.Waiting():
            trail.wait(record.time, record.until, record.why)
        case r.Decided():
            decisions.decide(
                history, item, record.key, record.decision, record.overrules, record.kind_of_fork
            )
        case r.Answered():
            decisions.answer(history, item, record)
        case r.ItemReopened():
            decisions.reopen(history, item, record)
        case r.ItemRevised():
            decisions.revise(history, item, record)
        case r.RuleWorded():
            history.rules[record.decision] = record.line
        case r.DecisionAccepted():
            history.accepted.add(record.decision)
            history.messages.add(record.message_id)
        case r.FindingAccepted():
            decisions.accept_finding(history, record)
        case r.Committed():
            history.commits += record.made_commit
            if landing := history.landing(record.landing):
                landing.commit = record.sha
                landing.own_commit = record.made_commit and not landing.undone
        case _:
            assert_never(record)


def _note(history: History, number: int | None, message: str) -> None:
    history.notices.append(message if number is None else f"Item {number}: {message}")
