"""Where a run stands, from its journal and the plan."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leopold_driver.brief import Brief, Plan, locate_plan
from leopold_driver.brief.plan import CHECKLIST
from leopold_driver.brief.plan_formats import read_as
from leopold_driver.driver.endings import CUT_SHORT
from leopold_driver.driver.journal.feed import of_running_drive
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.moved import find_state
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.plan.kept_ticks import with_progress
from leopold_driver.driver.plan.resuming import (
    in_format_of_run,
    plan_as_driven,
    refuse_unmet_needs,
    with_items_of_run,
)
from leopold_driver.driver.plan.schedule import item_states, needs_of, unmet
from leopold_driver.driver.report.steps import Steps
from leopold_driver.driver.states import SATISFYING, TICKED, State, StopReason
from leopold_driver.errors import UsageError
from leopold_driver.text import cost_in_words

KILLED = "The driver was killed. Drive again to go on."

_ORDER = (
    *(State.VERIFIED, State.UNVERIFIED, State.DONE, State.RUNNING),
    *(State.PENDING, State.FAILED, State.PARKED, State.WAITING, State.OPEN),
)


@dataclass(frozen=True)
class ItemStatus:
    """`number`, `text`, `state`, `commit`, `after`, `proof`, `flaky` and `doing` are public."""

    number: int
    text: str
    state: State
    why: str = ""
    cost_usd: float = 0.0
    # A box that was ticked as part of another. It is no item of its own.
    inner: bool = False
    commit: str | None = None
    after: tuple[int, ...] = ()
    proof: str | None = None
    flaky: tuple[str, ...] = ()
    # The commands that its landed work has broken, if it was sent back for that.
    broken: tuple[str, ...] = ()
    # Its latest step, while it is running.
    doing: str | None = None

    @property
    def has_lost_tick(self) -> bool:
        """Whether it was sent back, and nobody is mending it."""
        return bool(self.broken) and self.state not in (*TICKED, State.RUNNING)


@dataclass(frozen=True)
class Status:
    """`stop_reason`, `detail`, `items`, `cost_usd`, `verification` and `plan_format` are public.

    So is `waiting_until`: when the first of the waits under way ends, in seconds since the epoch.
    """

    stop_reason: StopReason | None
    items: tuple[ItemStatus, ...]
    cost_usd: float
    detail: str = ""
    running: bool = False
    # False if a turn was killed: its last request may be missing from `cost_usd`.
    cost_known: bool = True
    branch: str | None = None
    verification: tuple[str, ...] = ()
    # True if a subscription paid for every drive, so that `cost_usd` is no bill.
    cost_is_estimate: bool = False
    plan_format: str = CHECKLIST
    waiting_until: float | None = None

    def counts(self) -> Counter[State]:
        return Counter(item.state for item in self.items if not item.inner)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"items": [dict(vars(item)) for item in self.items]}


def status_of(plan: Plan, history: History, *, running: bool) -> Status:
    states = item_states(plan, history)
    commits = {
        landing.key: None if landing.undone else landing.commit or None for landing in history.landings
    }
    numbers = {item.key: item.number for item in plan.items}
    items = []
    for item in plan.items:
        state, progress = states[item.key], history.items.get(item.key, Progress())
        why = progress.why if progress.state is state else ""
        if state is State.RUNNING and not running:
            state, why = CUT_SHORT.state, CUT_SHORT.why
        if state is State.WAITING and not why:
            others = filter(None, map(plan.find, unmet(needs_of(item, history), states)))
            why = f"after item {', '.join(str(other.number) for other in others)}"
        cost = round(progress.trail.cost_usd, 6)
        inner = item.inside and state is State.DONE
        commit = commits.get(item.key) if state in SATISFYING else None
        after = tuple(sorted({numbers[key] for key in needs_of(item, history) if key in numbers}))
        status = ItemStatus(item.number, item.text, state, why, cost, inner, commit, after)
        items.append(with_evidence(status, progress, history))
    reason, detail = history.stop_reason, history.detail
    if history.workspace and reason is None and not running:
        reason, detail = StopReason.INTERRUPTED, KILLED
        if history.delivering:
            detail += (
                f" Until then, unfinished work of item {history.delivering.item} may be in your checkout."
            )
    cost_known = running or not history.uncosted_turns
    return Status(
        reason,
        tuple(items),
        round(history.cost_usd, 6),
        detail,
        running,
        cost_known,
        history.branch.name if history.branch else None,
        cost_is_estimate=history.cost_is_estimate,
        plan_format=plan.format,
    )


def with_evidence(item: ItemStatus, progress: Progress, history: History) -> ItemStatus:
    trail = progress.trail
    proof = trail.proof.verdict if trail.proof else None
    at_end = [one.check for one in history.outcomes if one.check.command in progress.checks]
    flaky = [check.command for check in (*trail.last.checks.values(), *at_end) if check.flaky]
    flaky_commands = tuple(dict.fromkeys((*trail.flaky, *flaky)))
    return replace(item, proof=proof, flaky=flaky_commands, broken=progress.broken)


def money(status: Status) -> str:
    amount = cost_in_words(status.cost_usd, is_estimate=status.cost_is_estimate)
    if status.cost_known:
        return amount
    return f"{amount} and a turn of unknown cost"


def tally(status: Status) -> str:
    counts = status.counts()
    return ", ".join(f"{counts[state]} {state}" for state in _ORDER if counts[state]) + f"; {money(status)}"


def next_step(brief: Brief, item: ItemStatus) -> str | None:
    """What the owner can do for an item that needs them."""
    if item.has_lost_tick and item.state is not State.PARKED:
        undo = brief.command("undo", item.number)
        return f"It has lost its tick, but its work is still landed. Drive again to mend it, or: {undo}"
    match item.state:
        case State.PARKED:
            return brief.command("answer", item.number, '"…"')
        case State.FAILED:
            diff = brief.command("diff", item.number)
            return f"The report has the details. See its work: {diff}. Driving again retries it."
        case State.PENDING:
            return f"Make that pass, then: {brief.command('drive')}"
    return None


def load_as_driven(path: Path | None, root: Path | None = None) -> tuple[Brief, StateFolder]:
    """The brief with the workspace of its last run, which a flag or the current folder may have chosen."""
    plan_path = locate_plan(path)
    folder = find_state(plan_path, root)
    history = folder.history()
    workspace = history.workspace
    # A line that a drive would refuse must not keep the owner from a run that has already happened.
    plan = plan_as_driven(plan_path, history) or read_as(plan_path, None, strict=workspace is None)
    overrides = {"workspace": workspace} if workspace and workspace.is_dir() else {}
    brief = Brief.around(plan, plan_path, overrides).also_checking(history.added_checks)
    return with_progress(brief, history, new_run=False), folder


def read_status(brief: Brief, folder: StateFolder) -> Status:
    claimed = folder.is_claimed()
    records = list(read_journal(folder.journal))
    history = fold(records)
    status = status_of(brief.plan, history, running=claimed and history.stop_reason is None)
    status = replace(status, verification=brief.guardrails.verification)
    if not status.running:
        return status
    return with_steps(status, brief.plan, Steps(of_running_drive(records, folder)))


def with_steps(status: Status, plan: Plan, steps: Steps) -> Status:
    items = []
    for item, row in zip(plan.items, status.items, strict=True):
        step = steps.latest.get(item.key)
        if step and row.state is State.RUNNING:
            items.append(replace(row, doing=step.words))
        else:
            items.append(row)
    return replace(status, items=tuple(items), waiting_until=steps.waiting_until)


def starts_afresh(brief: Brief, history: History, new_run: bool) -> bool:
    return new_run or history.workspace != brief.workspace or history.is_over


def as_resumed(brief: Brief, history: History, *, new_run: bool) -> Brief:
    """The brief as a drive would work on it, given what the journal holds."""
    if history.workspace and not new_run:
        brief = in_format_of_run(brief, history)
        if not history.is_over:
            brief = with_items_of_run(_on_terms_of_run(brief, history, history.workspace), history)
    brief = with_progress(brief, history, new_run=new_run)
    refuse_unmet_needs(brief, History() if starts_afresh(brief, history, new_run) else history)
    return brief


def _on_terms_of_run(brief: Brief, history: History, workspace: Path) -> Brief:
    """Where the brief names no workspace, budget or branch, it has those of the run that it resumes."""
    rules = brief.guardrails
    if workspace != brief.workspace and (rules.workspace or not workspace.is_dir()):
        raise UsageError(
            f"This brief has an unfinished run in {workspace}. Give that as --workspace to go on with"
            f" it, or give --new-run to leave it and start in {brief.workspace}."
        )
    budget = rules.budget_usd or history.budget_usd
    # A `none` that stands in the file may be what the earlier drive's flag overrode.
    if rules.budget_is_none and (history.budget_was_in_file or "budget_usd" not in rules.lines):
        budget = None
    resumed = replace(rules, budget_usd=budget, branch=_branch_as_resumed(brief, history))
    return replace(brief, guardrails=resumed).working_in(workspace).also_checking(history.added_checks)


def _branch_as_resumed(brief: Brief, history: History) -> str | None:
    """Finished work must be where the rest of the run will look for it."""
    wanted = brief.guardrails.branch
    if history.branch is None:
        if brief.branch_name and any(progress.trail.landed for progress in history.items.values()):
            raise UsageError(
                "This brief has an unfinished run whose work is in the checkout. Drive with `--branch off`"
                " to go on with it, or commit that work and give --new-run to go on on a branch."
            )
        return wanted
    if wanted not in (None, "on", history.branch.name):
        raise UsageError(
            f"This brief has an unfinished run on the branch {history.branch.name}. Give that as --branch"
            " to go on with it, or give --new-run to leave it."
        )
    return history.branch.name


def preview(brief: Brief, history: History, *, new_run: bool) -> Status:
    """The plan as a drive would find it."""
    if starts_afresh(brief, history, new_run):
        history = History()
    status = status_of(brief.plan, history, running=False)
    items = [
        replace(item, state=State.OPEN, why="") if item.state is State.FAILED else item
        for item in status.items
    ]
    return Status(
        None,
        tuple(items),
        status.cost_usd,
        cost_known=status.cost_known,
        cost_is_estimate=status.cost_is_estimate,
        plan_format=status.plan_format,
        branch=status.branch or brief.branch_name,
        verification=brief.guardrails.verification,
    )
