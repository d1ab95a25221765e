"""What the start and end of a run, a branch or a drive do to the history."""

from collections import defaultdict
from pathlib import Path

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold.closing import forget_ending
from leopold_driver.driver.journal.history import Drive, History, RunBranch
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.states import TICKED, State, StopReason


def start_run(history: History, record: r.RunStarted) -> None:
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
    forget_ending(history)


def start_branch(history: History, record: r.BranchStarted) -> None:
    tip = record.base_commit
    landings_before = len(history.landings)
    if record.start is None and history.last_branch:
        tip = history.last_branch.tip
        landings_before = history.last_branch.landings_before
    history.branch = RunBranch(record.name, record.base_branch, record.base_commit, tip, landings_before)
    history.last_branch = history.branch


def start_drive(history: History, record: r.DriveStarted) -> None:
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


def end_drive(history: History, record: r.DriveEnded) -> None:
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
