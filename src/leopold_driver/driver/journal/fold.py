"""The one reading of the records: each in turn, into the history."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

from leopold_driver.brief import Decision
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.history import Drive, History, Logged, RunBranch
from leopold_driver.driver.journal.progress import Aside, Landing, Progress
from leopold_driver.driver.journal.trail import Attempt, Failure, Verdict
from leopold_driver.driver.journal.values import Check, Edits, NewCommit, Work
from leopold_driver.driver.states import TICKED, State, StopReason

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
            _start_run(history, record)
        case r.ProjectMoved():
            history.plan_path = Path(record.plan)
            history.workspace = Path(record.workspace)
        case r.BranchStarted():
            _start_branch(history, record)
        case r.DriveStarted():
            _start_drive(history, record)
        case r.DriveEnded():
            _end_drive(history, record)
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
            _start_item(history, item, record)
        case r.ItemRebased():
            _rebase(history, item, record)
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
            _check(history, item, check)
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
            _land(history, item, record)
        case r.RoundStarted():
            item.goal = record.goal
        case r.RoundDropped():
            item.rounds.append(record.round)
            item.patch = None
            item.feedback = ""
            item.claim = None
            item.dropped = None
        case r.ItemVerified():
            _verify(history, item, record)
        case r.ItemSetAside():
            _set_aside(history, item, record)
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
            _send_back(history, item, record)
        case r.NightChecked():
            _check_night(history, record)
        case r.FinalReviewed():
            history.final_review = record
            history.findings.add(record.found, "the final reviewer", even_if_full=True)
        case r.TurnStarted():
            _start_turn(history, item, record)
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
            _decide(history, item, record.key, record.decision, record.overrules, record.kind_of_fork)
        case r.Answered():
            _answer(history, item, record)
        case r.ItemReopened():
            _reopen(history, item, record)
        case r.ItemRevised():
            _revise(history, item, record)
        case r.RuleWorded():
            history.rules[record.decision] = record.line
        case r.DecisionAccepted():
            history.accepted.add(record.decision)
            history.messages.add(record.message_id)
        case r.FindingAccepted():
            _accept_finding(history, record)
        case r.Committed():
            history.commits += record.made_commit
            if landing := history.landing(record.landing):
                landing.commit = record.sha
                landing.own_commit = record.made_commit and not landing.undone
        case _:
            assert_never(record)


def _note(history: History, number: int | None, message: str) -> None:
    history.notices.append(message if number is None else f"Item {number}: {message}")


def _start_run(history: History, record: r.RunStarted) -> None:
    workspace = Path(record.workspace)
    half_done = {key: Progress(left_edits=True) for key, item in history.items.items() if item.left_edits}
    revised = {
        key: Progress(revisions=item.revisions, reopened_with=item.reopened_with, left_edits=item.left_edits)
        for key, item in history.items.items()
        if item.revisions
    }
    if workspace != history.workspace:
        revised = {}
        history.aside = {}
        history.landings = []
        history.last_branch = None
        history.unapplied = None
        history.delivering = None
        half_done = {}
    if record.starts_over:
        history.ticks = {}
    history.reopened = set()
    history.added_checks = ()
    # A baseline taken on half-done work would excuse what that work has broken.
    if not half_done:
        history.baseline = {}
        history.red = {}
    history.plan_path = Path(record.plan)
    history.workspace = workspace
    history.items = defaultdict(Progress, half_done | revised)
    history.drives = []
    history.decisions = []
    history.notes = []
    history.notices = []
    history.findings.of_run = {}
    history.findings.left_out = set()
    history.known_boxes = set()
    history.cost_usd = 0.0
    history.uncosted_turns = 0
    history.commits = 0
    history.git_changed = False
    history.checkout_left = None
    history.branch = None
    history.has_unchecked_work = False
    _forget_ending(history)


def _start_branch(history: History, record: r.BranchStarted) -> None:
    tip = record.base_commit
    landings_before = len(history.landings)
    if record.start is None and history.last_branch:
        tip = history.last_branch.tip
        landings_before = history.last_branch.landings_before
    history.branch = RunBranch(record.name, record.base_branch, record.base_commit, tip, landings_before)
    history.last_branch = history.branch


def _count_commit(history: History, commit: NewCommit | None) -> None:
    if commit and history.last_branch:
        history.last_branch.tip = commit.sha
        history.commits += 1


def _start_drive(history: History, record: r.DriveStarted) -> None:
    history.drives.append(
        Drive(record.time, record.time, record.lock, record.has_git, record.payer, record.is_billed)
    )
    history.stop_reason = None
    history.detail = ""
    history.budget_usd = record.budget_usd
    history.budget_was_in_file = record.budget_was_in_file
    history.plan_format = record.plan_format
    history.added_checks = tuple(dict.fromkeys((*history.added_checks, *record.checks)))
    history.only = record.only
    history.originals = record.originals
    history.unearned = set(record.open)
    history.known_boxes.update(record.open, record.finished)
    for key, item in history.items.items():
        item.trail.at_work = False
        # To tick its box again is how the owner withdraws a revision.
        if item.revisions and key in record.finished and key not in history.unearned:
            item.revisions = ()
            item.reopened_with = ""
            item.feedback = ""
        if item.state is State.FAILED or (item.state in TICKED and key in history.unearned):
            item.become(State.OPEN)
            item.earlier_rounds = len(item.rounds)


def _end_drive(history: History, record: r.DriveEnded) -> None:
    history.stop_reason = record.reason
    history.detail = record.detail
    history.leaves_items = record.leaves_items
    history.has_unchecked_work &= not history.is_over
    if record.reason is StopReason.FINISHED:
        history.only = ()
    history.plan_was_away = record.plan_was_away
    for drive in history.drives[-1:]:
        drive.reason = record.reason
        drive.detail = record.detail
    for item in history.items.values():
        item.trail.reach(record.time)
        item.trail.at_work = False


def _start_item(history: History, item: Progress, record: r.ItemStarted) -> None:
    aside = history.aside.pop(record.key, None)
    if record.patch or (aside and aside.discarded):
        item.claim = None
    item.become(State.RUNNING)
    item.text = record.text or item.text
    item.checks = record.checks
    item.base = record.work.base
    item.settled = record.work.tree
    item.start = record.work.tree
    item.begun = record.work.tree != record.work.base
    item.patch = record.patch
    item.copy = record.copy
    item.landings_seen = len(history.landings)
    item.failed_attempts = 0
    item.needs = ()
    item.red = set(history.red)
    item.trail.begin(record.time)
    if not (item.broken or item.revisions):
        item.trail.earlier_proof = None
    history.checkout_left = None


def _rebase(history: History, item: Progress, record: r.ItemRebased) -> None:
    item.base = record.work.base
    item.settled = record.work.tree
    item.landings_seen = len(history.landings)
    item.red.intersection_update(history.red)
    if record.dropped:
        item.dropped = record.dropped
        item.refused = True
        item.claim = None


def _check(history: History, item: Progress, check: Check) -> None:
    trail = item.trail
    if check.flaky and (failure := trail.last.checks.get(check.command)):
        trail.flaky[check.command] = failure.output
    history.latest_checks[check.command] = check
    trail.last.checks[check.command] = check
    if check.passed:
        item.red.discard(check.command)


def _check_night(history: History, record: r.NightChecked) -> None:
    history.outcomes = record.outcomes
    for outcome in record.outcomes:
        for item in history.items.values() if outcome.check.flaky else ():
            if item.number in outcome.items:
                item.trail.flaky[outcome.check.command] = ""


def _send_back(history: History, item: Progress, record: r.SentBack) -> None:
    item.become(State.OPEN, record.why)
    item.feedback = record.feedback
    item.broken = record.broken
    item.trail.earlier_proof = item.trail.proof
    failed = tuple(outcome.check for outcome in history.outcomes if outcome.check.command in record.broken)
    item.trail.setbacks.append(Failure(record.why, failed))
    history.unearned.update(record.boxes)
    for landing in history.landings_of(record.key):
        landing.state = State.PENDING


def _forget_ending(history: History) -> None:
    history.outcomes = ()
    history.final_review = None


def _start_turn(history: History, item: Progress, record: r.TurnStarted) -> None:
    history.uncosted_turns += 1
    item.trail.uncosted_turns += 1
    if record.role != "worker":
        return
    item.begun = True
    item.settled = None
    item.claim = None
    if record.session and record.session not in item.trail.sessions:
        item.trail.sessions.append(record.session)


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


def _land(history: History, item: Progress, record: r.ItemLanded) -> None:
    landing = new_landing(history, record)
    for earlier in _pending_landings(history, record.key):
        earlier.state = record.state
        earlier.verified_by += record.green
    item.trail.last.blind = record.blind
    if record.branch:
        landing.commit = record.commit.sha if record.commit else ""
    _count_commit(history, record.commit)
    history.landings.append(landing)
    history.delivering = None
    history.has_unchecked_work = True
    _forget_ending(history)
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


def _verify(history: History, item: Progress, record: r.ItemVerified) -> None:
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


def _set_aside(history: History, item: Progress, record: r.ItemSetAside) -> None:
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


def _decide(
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


def _answer(history: History, item: Progress, record: r.Answered) -> None:
    _decide(history, item, record.key, record.decision, None)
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


def _accept_finding(history: History, record: r.FindingAccepted) -> None:
    history.messages.add(record.message_id)
    if finding := history.findings.numbered(record.finding):
        finding.key = record.key
    if record.is_open:
        history.unearned.add(record.key)
        history.known_boxes.add(record.key)
        _await_drive(history, "Drive again for what you added to the plan.")


def _revise(history: History, item: Progress, record: r.ItemRevised) -> None:
    _decide(history, item, record.key, record.decision, None)
    history.messages.add(record.message_id)
    history.unearned.update(record.boxes)
    _await_drive(history, "Drive again for the revision that you asked for.")
    _forget_ending(history)
    item.become(State.OPEN, "to be revised; its work is kept")
    item.revisions += (record.decision.decision,)
    item.reopened_with = record.feedback
    item.earlier_rounds = len(item.rounds)
    item.goal = None
    item.trail.earlier_proof = item.trail.proof


def _reopen(history: History, item: Progress, record: r.ItemReopened) -> None:
    if record.decision:
        _decide(history, item, record.key, record.decision, record.overrules)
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
    _forget_ending(history)
    item.trail.last = Attempt()
    item.trail.earlier_proof = None
    item.trail.reopened = True
    item.trail.undone |= bool(record.undone) or record.move is not None
    _count_commit(history, record.revert)
